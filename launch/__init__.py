"""Starting commands in processes of their own."""
