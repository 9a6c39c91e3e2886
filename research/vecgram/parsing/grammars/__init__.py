"""The PCFG: its rules and lexicon, the chart, and the k best trees."""
