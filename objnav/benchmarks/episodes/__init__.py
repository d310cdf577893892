"""Corpora, splits and episodes. This package needs only the standard library."""

from objnav.benchmarks.episodes.catalogue import CORPORA, corpus_named, find_corpus, sample_for
from objnav.benchmarks.episodes.model import Episode, EpisodeKey, Listing
from objnav.benchmarks.episodes.reader import READER_VERSION
from objnav.benchmarks.episodes.sources import SplitSource, absolute, default_data_root, resolve_source
from objnav.benchmarks.episodes.split import Split, open_split
from objnav.benchmarks.tasks.corpus import SAMPLE_ROOT, Corpus, Counts
