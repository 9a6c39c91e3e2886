"""The peers as whole commands: python peers.py NAME 'JSON of its arguments'."""

import json
import pathlib
import sys
import time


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


def sklearn_svd(matrix: str, rank: int) -> None:
    import numpy as np
    import scipy.sparse
    from sklearn.utils.extmath import randomized_svd

    loaded = scipy.sparse.load_npz(matrix)
    values = randomized_svd(loaded, rank, random_state=0)[1].astype(np.float64)
    print(np.sqrt(1 - values @ values / np.square(loaded.data).sum(dtype=np.float64)))


def sklearn_svm(train: str, test: str, output: str, workers: int) -> None:
    import gzip

    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    def read(path: str) -> list[tuple[str, ...]]:
        with gzip.open(path, "rt") as file:
            return list(zip(*(line.split("\t", 1) for line in file), strict=True))

    (labels, texts), words = read(train), TfidfVectorizer(sublinear_tf=True)
    matrix, new = words.fit_transform(texts), words.transform(read(test)[1])
    if not any("," in label for label in labels):
        found = LinearSVC(random_state=0).fit(matrix, labels).predict(new)
    else:
        import joblib
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.preprocessing import MultiLabelBinarizer

        coder, model = MultiLabelBinarizer(), OneVsRestClassifier(LinearSVC(), n_jobs=workers)
        with joblib.parallel_config("threading"):  # LIBLINEAR releases the GIL.
            model.fit(matrix, coder.fit_transform(label.split(",") for label in labels))
        scores = model.decision_function(new)
        chosen = (scores > 0) | (scores == scores.max(1, keepdims=True))  # As we do: one at least.
        found = map(",".join, coder.inverse_transform(chosen))
    pathlib.Path(output).write_text("".join(f"{label}\n" for label in found))


def tomotopy_lda(texts: str, seed: int, workers: int) -> None:
    import tomotopy

    model = tomotopy.LDAModel(k=50, seed=seed)
    for line in pathlib.Path(texts).read_text().splitlines():
        model.add_doc(line.split())
    start = time.perf_counter()
    model.train(500, workers=workers)
    seconds = time.perf_counter() - start
    top = [[word for word, _ in model.get_topic_words(k, 10)] for k in range(model.k)]
    print(json.dumps([seconds, top]))


def gensim_lsa(texts: str, output: str, rank: int) -> None:
    import numpy as np
    from gensim.corpora import Dictionary
    from gensim.models import KeyedVectors, LsiModel, TfidfModel

    tokens = [line.split() for line in pathlib.Path(texts).read_text().splitlines()]
    words = Dictionary()
    bags = [words.doc2bow(text, allow_update=True) for text in tokens]
    weighted = TfidfModel(dictionary=words)[bags]
    model = LsiModel(weighted, rank, words, dtype=np.float32, random_seed=0)
    vectors = KeyedVectors(rank)
    vectors.add_vectors([words[i] for i in range(len(words))], model.projection.u)
    vectors.save_word2vec_format(output, binary=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
