"""The corpora that objnav knows by name, and where their files lie in a data root."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from objnav.benchmarks.tasks import TaskDefinition, definition_of
from objnav.benchmarks.tasks.corpus import LANGUAGES, Corpus, Counts
from objnav.benchmarks.tasks.registry import all_definitions
from objnav.core.errors import unknown_name

RECORD_NAME = "objnav-data.json"  # in a data root: what was staged there, and from which archives
EPISODES_IN_A_HOUSE = 50
LEAST_GOALS, MOST_GOALS = 5, 10  # of a generated episode with several


class Recipe(NamedTuple):
    """The parameters that generate a split of houses."""

    seed: int
    houses: int
    episodes_each: int = EPISODES_IN_A_HOUSE

    @property
    def counts(self) -> Counts:
        return Counts(self.houses * self.episodes_each, self.houses)

    @property
    def with_several_goals(self) -> Recipe:
        """The recipe for episodes with several goals. It has fewer, so that the split takes about as long."""
        return self._replace(episodes_each=self.episodes_each // LEAST_GOALS)


FURNISHED = {
    "val": Recipe(1, 20),
    "val_100": Recipe(1, 20, 5),
    "val_mini": Recipe(1, 2, 15),
    "train": Recipe(2, 20),
}
# Version 1 of the furnished houses is read but not built. Each of its corpora once had the name beside it.
RETIRED = {"furnished_v1": "furnished", "furnished_ovon_v1": "furnished_ovon"}
RETIRED_BUILDER = "e8b02d4"  # the commit
FURNITURE_FILE = "sweethome3d-furniture_1.8-1_all.deb"
FURNITURE_SHA256 = "3ccb90c63f9525e887a767b9cd5c8b6933b8b6b2973a615a5359ee68a2118668"


_FURNISHED_V1 = {"val": Counts(1000, 20), "val_mini": Counts(30, 2), "train": Counts(1000, 20)}
_OBJECTNAV_SPLITS = ("val", "val_mini")
_OVON_SPLITS = ("val_unseen", "val_seen", "val_seen_synonyms")
_RXR_SPLITS = tuple(
    split + suffix
    for split in ("val_unseen", "val_seen", "test_challenge")
    for suffix in (*(f"_{language}" for language in LANGUAGES), "")
)

CORPORA = {
    corpus.name: corpus
    for corpus in (
        Corpus(
            "hm3d_v1",
            "objectnav",
            "datasets/objectnav/hm3d/v1",
            _OBJECTNAV_SPLITS,
            {"val": Counts(2000, 20), "val_mini": Counts(30, 2)},
            {"val_mini": "a4dbaa885b1e57b2a5efe6bf6f69f05002c2085e193be039f2284702d8fbd709"},
            scans="hm3d",
        ),
        Corpus(
            "hm3d_v2",
            "objectnav",
            "datasets/objectnav/hm3d/v2",
            _OBJECTNAV_SPLITS,
            {"val": Counts(1000, 36), "val_mini": Counts(30, 2)},
            {"val_mini": "f3e4f41fae614af2eeee109e1b163d54e62587e6885c8cb93f0fb190ef27cf07"},
            scans="hm3d",
        ),
        Corpus(
            "mp3d_v1",
            "objectnav",
            "datasets/objectnav/mp3d/v1",
            _OBJECTNAV_SPLITS,
            {"val": Counts(2195, 11), "val_mini": Counts(30, 1)},
            {"val_mini": "b7b3af0c99da12c045fdf1e68d393f023f75f9814416a6d83dc86391020362ce"},
        ),
        Corpus(
            "hm3d_ovon",
            "ovon",
            "datasets/ovon/hm3d/v1",
            _OVON_SPLITS,
            dict.fromkeys(_OVON_SPLITS, Counts(3000, 36)),
            scans="hm3d",
            file_names={"val_seen_synonyms": "val_unseen_easy", "val_unseen": "val_unseen_hard"},
            other_folders=("datasets/ovon/hm3d",),
        ),
        Corpus(
            "imagenav_v2", "imagenav", "datasets/instance_imagenav/hm3d/v2", _OBJECTNAV_SPLITS, scans="hm3d"
        ),
        Corpus(
            "imagenav_v3",
            "imagenav",
            "datasets/instance_imagenav/hm3d/v3",
            _OBJECTNAV_SPLITS,
            {"val": Counts(1000, 36), "val_mini": Counts(48, 2)},
            {"val_mini": "ad881ef46e12c9ac4023aedfc114f55e5ffecd24efa7e99ab6b2799c73d5bf70"},
            scans="hm3d",
        ),
        Corpus(
            "goat_bench",
            "goat",
            "datasets/goat_bench/hm3d/v1",
            _OVON_SPLITS,
            dict.fromkeys(("val_unseen", "val_seen"), Counts(360, 36)),
            {"val_unseen": "67b77170df1fa22fc76afe9ed63ad9d4fe6f6128bf56ca62f2125f300a90a5ee"},
            scans="hm3d",
            other_folders=("datasets/goat_bench/v1",),
        ),
        Corpus(
            "r2r",
            "r2r",
            "datasets/R2R_VLNCE_v1-3_preprocessed",
            ("val_unseen", "val_seen", "test"),
            {"val_seen": Counts(778, 53), "val_unseen": Counts(1839, 11), "test": Counts(3408, 18)},
            {
                "val_seen": "11f001d9f11331bec2708eb09d27071d065932999f8161ad15b62659065ee0ef",
                "val_unseen": "3aaabc2bee10c7921d394b40df0ceb1173e31db5d43da321a394e27c9023201d",
                "test": "927816d7f91b516cdb415ea01c878f75cca20677a6e42a7c7e40a034fabfec9f",
            },
        ),
        Corpus(
            "rxr",
            "rxr",
            "datasets/RxR_VLNCE_v0",
            _RXR_SPLITS,
            {"val_seen": Counts(6746, 57), "val_unseen": Counts(11006, 11)},
            file_suffix="_guide",
        ),
        Corpus(
            "furnished",
            "objectnav",
            "datasets/objectnav/furnished/v2",
            tuple(FURNISHED),
            {split: recipe.counts for split, recipe in FURNISHED.items()},
            {
                "val": "82c9cdb1f50ac1e76a715957183d4b646057b6343fbb0f0aa664136d60b6c513",
                "val_100": "946f59291298d90fe0d802dc26c0ae6567300413f2ae0346987aee61134ab84c",
                "val_mini": "5ce6a0677ea287cbc5d7d1f806bc1ed2d7b3974fd27a0eeeace6db0c7bc310e5",
                "train": "2e786d85a5fa8ec7b98d00745b733af901b93b73412dd862ba976e397ee5e992",
            },
            scans="furnished",
        ),
        Corpus(
            "furnished_ovon",
            "ovon",
            "datasets/ovon/furnished/v2",
            tuple(FURNISHED),
            {split: recipe.counts for split, recipe in FURNISHED.items()},
            {
                "val": "12941f35697eb04d486e66a8dafb323d7a08e3197bc1b4b4572ffebf7f431a01",
                "val_100": "5bf76b82d789e6dc50c1bc2fb32d03facbceb8b51aa8565c1c1bbf6b06a96e9c",
                "val_mini": "704c352815f19f54e8f731873618c539b152410fd2106bbb847d5c73993da33c",
                "train": "e4d702034dca2f950d1b68b06d090c6aa4a688fddd3692652ba0bc55aa2e33c5",
            },
            scans="furnished",
        ),
        Corpus(
            "furnished_imagenav",
            "imagenav",
            "datasets/instance_imagenav/furnished/v2",
            tuple(FURNISHED),
            {split: recipe.counts for split, recipe in FURNISHED.items()},
            {
                "val": "2b413a5a4651a5063a201b623338d9698763aa7f41dbd6f6211ac92eae5c9e56",
                "val_100": "3ffcf001806fdc90329e88f8860dfd5cb3d0332e1d135aded5af5681119ca800",
                "val_mini": "1bd363e1304d28b63ecf9812e433454ca3cdea18c6513662845d30fa9c43cd43",
                "train": "0274dfc979f00a6d194dad90e4f763b0793b080a7cf97b29008a2ffac0a993c0",
            },
            scans="furnished",
        ),
        Corpus(
            "furnished_goat",
            "goat",
            "datasets/goat_bench/furnished/v2",
            tuple(FURNISHED),
            {split: recipe.with_several_goals.counts for split, recipe in FURNISHED.items()},
            {
                "val": "b27cef7b6a854505cc45034b4e99586d0be43fd8161b0834b5148e15401ad292",
                "val_100": "6063bf52f5dde5145545b8afb976106f4425ea8ec099dea87ba4b6d5397d4ed3",
                "val_mini": "adaac131c3adb8216283ab591d531da6d537f91f54da39bf266d238036ec2ea1",
                "train": "0144b723eb14f232b6e37781253c6a5506cc3626bf67710206015a579f32f9a3",
            },
            scans="furnished",
        ),
        Corpus(
            "furnished_v1",
            "objectnav",
            "datasets/objectnav/furnished/v1",
            tuple(_FURNISHED_V1),
            _FURNISHED_V1,
            {
                "val": "614c2cff0d001e24a9d6af74dd51b5cdb327daaf0a9aa179aa1775f9ffda0abd",
                "val_mini": "84d40c8392278f4d1de5ec1cc5b93719e691382de162fb8a7ad6bef73e1edd8e",
                "train": "56439a8db46bdadc3460afb79da1b42cd665ab24f8c7af178088c95196acb8b3",
            },
            scans="furnished",
        ),
        Corpus(
            "furnished_ovon_v1",
            "ovon",
            "datasets/ovon/furnished/v1",
            tuple(_FURNISHED_V1),
            _FURNISHED_V1,
            {
                "val": "8f9142e9adbb822a7be3e0c4564f29e55635fef5b66c0d5db42baec6bf139018",
                "val_mini": "91e1d805f9b4aaba262ad849ae2b26374b488076a0932abe8d08bcd5ef8b2805",
                "train": "a559f3eae5737a418ec3c2578489a1f17267a988e5b955326d3d01edefef3c24",
            },
            scans="furnished",
        ),
        Corpus(
            "sample",
            "objectnav",
            "datasets/objectnav/reference/v1",
            ("val",),
            {"val": Counts(30, 3)},
            {"val": "0cb14331ada3b81b0ba99c2b49f007c8c1c87a919874ec2e16fd868eda2a4c3c"},
            scans="sample",
        ),
        Corpus(
            "sample_ovon",
            "ovon",
            "datasets/ovon/reference",
            ("val",),
            {"val": Counts(12, 3)},
            {"val": "193fc46b0d938063f6ede738281359ef02c9d8990f3beae1e605f3fa3aa976a0"},
            scans="sample",
        ),
        Corpus(
            "sample_vln",
            "r2r",
            "datasets/vlnce/reference",
            ("val",),
            {"val": Counts(15, 3)},
            {"val": "db15cea317e7c517b0e41b36fe14bb3a35eefed290fe138af45e9acb6f9952c7"},
            scans="sample",
        ),
        Corpus(
            "sample_imagenav",
            "imagenav",
            "datasets/instance_imagenav/reference",
            ("val",),
            {"val": Counts(12, 3)},
            {"val": "7bfabc0c72f1b3a0916edf33a96c9aea50529095890ca51c51685fd1fd47ef95"},
            scans="sample",
        ),
        Corpus(
            "sample_goat",
            "goat",
            "datasets/goat_bench/reference",
            ("val",),
            {"val": Counts(9, 3)},
            {"val": "00b7f2cbd1b20e3bdb585532821cf0f71d1300dc7f604f3e382bffba474b5b21"},
            scans="sample",
        ),
    )
}
ALIASES = {"v1": "hm3d_v1", "v2": "hm3d_v2", "R2R-CE": "r2r", "RxR-CE": "rxr"}


def all_corpora() -> Iterator[Corpus]:
    """Yield all corpora. Built-in ones come first, so that a caller who stops early imports no plug-in."""
    yield from CORPORA.values()
    for definition in all_definitions():
        yield from (corpus for corpus in definition.corpora if corpus.name not in CORPORA)


def corpus_named(name: str) -> Corpus | None:
    """Return the corpus with this name, or None for a user's own index file, which is named by its path."""
    if "/" in name:
        return None
    return next((corpus for corpus in all_corpora() if corpus.name == name), None)


def find_corpus(name: str) -> Corpus:
    corpus = corpus_named(ALIASES.get(name, name))
    if corpus is None:
        raise unknown_name("dataset", name, [each.name for each in all_corpora()])
    return corpus


def retired_name(name: str) -> str | None:
    """Return today's name for version 1 of the corpus, if it has been replaced."""
    return next((retired for retired, former in RETIRED.items() if former == name), None)


def corpora_served_with(definition: TaskDefinition) -> list[Corpus]:
    """Return the corpora that a server of this task can switch to."""
    built_in = [corpus for corpus in CORPORA.values() if definition_of(corpus.task).nodes == definition.nodes]
    return [*built_in, *definition.corpora]


def sample_for(definition: TaskDefinition) -> Corpus:
    """Return the sample corpus that runs on the same version of habitat."""
    samples = [corpus for corpus in CORPORA.values() if corpus.is_sample]
    return next(each for each in samples if definition_of(each.task).habitats[0] == definition.habitats[0])
