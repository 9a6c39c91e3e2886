"""The peers as whole commands: python peers.py NAME 'JSON of its arguments'."""

import json
import pathlib
import sys


def gensim_train(corpus: str, output: str, **settings: float) -> None:
    from gensim.models import Word2Vec

    # corpus_file is gensim's fastest mode: its workers read the text without the GIL.
    Word2Vec(corpus_file=corpus, **settings).wv.save_word2vec_format(output, binary=True)


def fasttext_train(corpus: str, output: str, **settings: float) -> None:
    import fasttext

    model = fasttext.train_unsupervised(corpus, "skipgram", verbose=0, **settings)
    with pathlib.Path(output).open("wb") as file:
        file.write(b"%d %d\n" % (len(model.words), model.get_dimension()))
        for word in model.words:
            file.write(b"%s %s\n" % (word.encode(), model[word].tobytes()))


def gensim_analogies(vectors: str, questions: str, candidates: int) -> None:
    from gensim.models import KeyedVectors

    loaded = KeyedVectors.load_word2vec_format(vectors, binary=True)
    print(loaded.evaluate_word_analogies(questions, restrict_vocab=candidates)[0])


def gensim_load(vectors: str) -> None:
    from gensim.models import KeyedVectors

    KeyedVectors.load_word2vec_format(vectors)


if __name__ == "__main__":
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
