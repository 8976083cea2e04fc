"""The rival of `warc_to_corpus.py`, which runs it in an environment that has datatrove.

    python datatrove_pipeline.py WARC_FOLDER OUT CLASSIFIER fast|default

It reads, extracts, labels and removes near-duplicates, and prints the numbers of documents and words that it kept.
"""

import json
import sys

import fasttext
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import MinhashDedupBuckets, MinhashDedupCluster, MinhashDedupFilter, MinhashDedupSignature
from datatrove.pipeline.dedup.minhash import MinhashConfig
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.filters import LambdaFilter
from datatrove.pipeline.readers import JsonlReader, WarcReader
from datatrove.pipeline.writers import JsonlWriter


def main(warcs: str, out: str, classifier: str, mode: str) -> None:
    model, kept = fasttext.load_model(classifier), [0, 0]

    def label(document) -> bool:
        """What `LanguageFilter` does, which takes only models that it downloads. It keeps every document."""
        [(score, name)] = model.f.predict(document.text.lower().replace("\n", " ") + "\n", 1, 0.0, "replace")
        document.metadata.update(language=name.removeprefix("__label__"), language_score=score)
        return True

    def count(document) -> bool:
        kept[:] = kept[0] + 1, kept[1] + len(document.text.split())
        return True

    def run(name: str, *pipeline, tasks: int = 1) -> None:
        LocalPipelineExecutor(list(pipeline), tasks, workers=1, logging_dir=f"{out}/logs/{name}").run()

    extractor = Trafilatura(timeout=60, fast=mode == "fast")  # so that a busy machine drops no page
    text = f"{out}/text"
    run("extract", WarcReader(warcs), extractor, LambdaFilter(label), JsonlWriter(text, compression=None))
    run("signatures", JsonlReader(text), MinhashDedupSignature(f"{out}/signatures"))
    run("buckets", MinhashDedupBuckets(f"{out}/signatures", f"{out}/buckets"), tasks=MinhashConfig().num_buckets)
    run("clusters", MinhashDedupCluster(f"{out}/buckets", f"{out}/copies"))
    unique = MinhashDedupFilter(f"{out}/copies")
    run("filter", JsonlReader(text), unique, LambdaFilter(count), JsonlWriter(f"{out}/corpus", compression=None))
    print(json.dumps(kept))


if __name__ == "__main__":
    main(*sys.argv[1:])
