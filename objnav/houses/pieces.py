"""Which of the furniture's models can fill each part in a home."""

from __future__ import annotations

from typing import NamedTuple

_LIBRARIES = {"0": "blendswap-cc-0", "by": "blendswap-cc-by", "k": "katorlegaz", "s": "scopia"}


class Role(NamedTuple):
    category: str  # for the semantic sensor, and for goals
    models: tuple[str, ...]
    has_backs: bool = False  # it has sheets, which can be seen from both sides


def _role(category: str, models: str, *, has_backs: bool = False) -> Role:
    names = (model.split("/") for model in models.split())
    return Role(category, tuple(f"{_LIBRARIES[library]}/{name}" for library, name in names), has_backs)


BED = _role(
    "bed",
    "0/bed1 s/bed1 0/bed2 0/bedWithTexture 0/bed3 by/juniorBed by/lettoCloud s/iron_bed",
    has_backs=True,
)
SOFA = _role(
    "sofa",
    "0/couch 0/sofa2 by/sofa3 0/winchesterSofa k/futon-couch k/mid-century-sofa s/clear_sofa s/simple_sofa "
    "s/beige_sofa_2seats s/beige_sofa s/burlap_sofa s/leather_sofa s/sofa_white_beige",
)
CHAIR = _role(
    "chair",
    "0/plasticChair s/chair 0/chairWithCushion by/chairWithCushion 0/chair2 0/osakaChair by/ella_chair_f "
    "by/cafe_set_tonon_chair by/plaidChair by/kitchenChair by/chair3 s/chair3 s/chair4 s/white_kitchen_chair",
)
ARMCHAIR = _role("chair", "s/armchair s/armchair2 s/armchair3 0/modernArmchair by/fotel k/mid-century-chair")
DESK_CHAIR = _role("chair", "k/office-chair s/office_chair s/chair4 0/armchair")
PLANT = _role("plant", "0/plant by/mediumIndoorPlant by/yuccaPlant s/ficus s/maceta", has_backs=True)
POT_PLANT = _role("plant", "by/decorativePlant 0/littlePlant", has_backs=True)
TOILET = _role("toilet", "0/toiletsUnit by/toilets_unit_jay_hardy by/modernToilet")
TV = _role("tv_monitor", "0/led_tv s/tv")
WALL_TV = _role("tv_monitor", "s/wall-flat-tv")
MONITOR = _role("tv_monitor", "s/apple_pc")

TV_STAND = _role("tv stand", "by/tvStand")
DRESSER = _role("dresser", "by/dresserWithDrawers by/chest")
WARDROBE = _role("wardrobe", "by/wardrobe s/wardrobe1 by/wardrobe2 0/wardrobeWithSlidingDoors")
BOOKCASE = _role("bookcase", "0/bookcase by/bookcase k/full-bookcase 0/verticalShelves s/kids_shelves")
NIGHTSTAND = _role("nightstand", "by/bedsideTable 0/bedsideTable2")
COFFEE_TABLE = _role("coffee table", "by/coffeeTable s/coffee-table2")
TABLE = _role("table", "by/table s/table4 s/black_table s/table-with-leaning-feet")
DESK = _role("desk", "by/simpleDesk by/biurko3 s/kids_wooden_desk s/wooden_table_office")
FILING_CABINET = _role("filing cabinet", "k/filing-cabinet")
PIANO = _role("piano", "by/piano")
FIREPLACE = _role("fireplace", "s/fireplace1")
EXERCISE_BIKE = _role("exercise bike", "s/indoor-bike")

FRIDGE = _role("refrigerator", "0/largeFridge 0/refrigerator k/fridge")
STOVE = _role("stove", "by/largeStove")
# Each of these three has its models in the same order, by style.
CABINET = _role("kitchen cabinet", "by/kitchenLowerCabinet 0/drawersCabinet")
KITCHEN_SINK = _role("sink", "by/kitchenSink 0/sinkCabinet")
WALL_CABINET = _role("kitchen cabinet", "by/kitchenUpperCabinet 0/upperCabinet")
MICROWAVE = _role("microwave", "by/microwave")
COFFEE_MAKER = _role("coffee maker", "k/coffee-maker")
TOASTER = _role("toaster", "s/toaster")
FRUIT = _role("fruit bowl", "s/apples")

BASIN = _role("sink", "by/washbasin_jay_hardy 0/modernVanity s/bathroom_vanity")
BATHTUB = _role("bathtub", "by/bath_jay_hardy")
SHOWER = _role("shower", "0/showerStall", has_backs=True)
BIDET = _role("bidet", "0/bidet")
WASHING_MACHINE = _role("washing machine", "s/clothes_washing_machine")
BASKET = _role("laundry basket", "s/clothes-basket", has_backs=True)
MAT = _role("rug", "k/bathmat")

LAMP = _role("lamp", "s/little_lamp1 s/little_lamp2 by/lamp", has_backs=True)
FLOOR_LAMP = _role("lamp", "s/living_lamp", has_backs=True)
RUG = _role("rug", "k/oriental-rug")
RADIATOR = _role("radiator", "0/radiator")
FRONT_DOOR = _role("door", "s/door k/exterior-door-01")
VASE = _role("vase", "s/vase3")
BOX = _role("box", "s/cardboard-box")
BIN = _role("bin", "0/dustbin", has_backs=True)
SUITCASE = _role("suitcase", "by/suitcase")

ROLES = [role for role in dict(globals()).values() if isinstance(role, Role)]
MODELS = sorted({model for role in ROLES for model in role.models})
