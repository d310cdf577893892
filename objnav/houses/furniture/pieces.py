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
    "s/beige_sofa_2seats s/beige_sofa s/burlap_sofa s/leather_sofa s/sofa_white_beige "
    "0/couch2 by/couch3",
)
CHAIR = _role(
    "chair",
    "0/plasticChair s/chair 0/chairWithCushion by/chairWithCushion 0/chair2 0/osakaChair by/ella_chair_f "
    "by/cafe_set_tonon_chair by/plaidChair by/kitchenChair by/chair3 s/chair3 s/chair4 s/white_kitchen_chair",
)
ARMCHAIR = _role(
    "chair", "s/armchair s/armchair2 s/armchair3 0/modernArmchair by/fotel k/mid-century-chair by/armchair1"
)
DESK_CHAIR = _role("chair", "k/office-chair s/office_chair s/chair4 0/armchair")
PLANT = _role(
    "plant", "0/plant by/mediumIndoorPlant by/yuccaPlant s/ficus s/maceta 0/decorativePlant", has_backs=True
)
POT_PLANT = _role("plant", "by/decorativePlant 0/littlePlant s/bonsai-tree", has_backs=True)
TOILET = _role("toilet", "0/toiletsUnit by/toilets_unit_jay_hardy by/modernToilet")
TV = _role("tv_monitor", "0/led_tv s/tv")
WALL_TV = _role("tv_monitor", "s/wall-flat-tv")
MONITOR = _role("tv_monitor", "s/apple_pc")

TV_STAND = _role("tv stand", "by/tvStand")
DRESSER = _role("dresser", "by/dresserWithDrawers by/chest")
WARDROBE = _role("wardrobe", "by/wardrobe s/wardrobe1 by/wardrobe2 0/wardrobeWithSlidingDoors")
BOOKCASE = _role("bookcase", "0/bookcase by/bookcase k/full-bookcase 0/verticalShelves s/kids_shelves")
FULL_BOOKCASE = _role("bookcase", "k/full-bookcase")
NIGHTSTAND = _role("nightstand", "by/bedsideTable 0/bedsideTable2")
COFFEE_TABLE = _role("coffee table", "by/coffeeTable s/coffee-table2")
TABLE = _role("table", "by/table s/table4 s/black_table s/table-with-leaning-feet")
DESK = _role("desk", "by/simpleDesk by/biurko3 s/kids_wooden_desk s/wooden_table_office")
FILING_CABINET = _role("filing cabinet", "k/filing-cabinet")
PIANO = _role("piano", "by/piano")
FIREPLACE = _role("fireplace", "s/fireplace1 s/furnace")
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
DRYER = _role("dryer", "s/dryer_machine")
BASKET = _role("laundry basket", "s/clothes-basket", has_backs=True)
MAT = _role("rug", "k/bathmat")

LAMP = _role("lamp", "s/little_lamp1 s/little_lamp2 by/lamp", has_backs=True)
FLOOR_LAMP = _role("lamp", "s/living_lamp", has_backs=True)
RUG = _role("rug", "k/oriental-rug")
RADIATOR = _role("radiator", "0/radiator")
FRONT_DOOR = _role("door", "s/door k/exterior-door-01")
VASE = _role("vase", "s/vase3 s/vase2")
BOX = _role("box", "s/cardboard-box 0/crate")
BIN = _role("bin", "0/dustbin k/bullet-trash-can", has_backs=True)
SUITCASE = _role("suitcase", "by/suitcase")
CUPBOARD = _role("cupboard", "0/cupboard 0/shelves")
WALL_UNIT = _role("shelving unit", "s/dining_room k/utility-shelving")
FREEZER = _role("freezer", "s/chest-freezer")
CLOTHES = _role("clothes", "k/hanging-clothes2", has_backs=True)
CHANGING_TABLE = _role("changing table", "s/changing-table")
TREADMILL = _role("treadmill", "by/treadmill")
TABLE_FOOTBALL = _role("table football", "0/table_football")
DOLLHOUSE = _role("dollhouse", "s/doll-house")
FOLDING_SCREEN = _role("folding screen", "s/japanese_style_screen")

# These resemble a goal, and are none.
STOOL = _role("stool", "0/stool2 by/green_stool")
BENCH = _role("bench", "k/bench 0/pianoBench")
WEIGHT_BENCH = _role("weight bench", "by/abdominalBench")
BEANBAG = _role("beanbag", "s/puff")
STEPLADDER = _role("stepladder", "s/step-ladder-wood")
CRIB = _role("crib", "s/crib")
POTTY = _role("potty", "0/potty")
WATER_HEATER = _role("water heater", "s/electric_water_heater_big")
LAPTOP = _role("laptop", "by/laptop")
OVEN = _role("oven", "0/highCabinet")
WHITEBOARD = _role("whiteboard", "0/whiteBoard")
SPEAKER = _role("speaker", "0/speaker3 0/speaker2")
FLOWERS = _role("flowers", "by/tulips", has_backs=True)
CHRISTMAS_TREE = _role("christmas tree", "s/christmas_tree", has_backs=True)

# Clutter
BOOK = _role("book", "by/book")
PHOTO = _role("photo", "s/frame1")
CANDLE = _role("candle", "s/candle")
BOTTLE = _role("bottle", "s/wine_bottle")
RADIO = _role("radio", "by/radio s/mini_stereo")
PRINTER = _role("printer", "s/inkjet_and_scanner_printer")
FOLDED_CLOTHES = _role("clothes", "s/folded_clothes")
SHOES = _role("shoes", "s/sneakers 0/slippers")
BAG = _role("bag", "by/backpack 0/briefcase")
TOY = _role("toy", "0/teddyBear 0/caballito")
BALL = _role("ball", "0/basketball")
GUITAR = _role("guitar", "0/electricGuitar")
BROOM = _role("broom", "s/broom")
TOILET_BRUSH = _role("toilet brush", "0/toiletBrush")
TOWEL = _role("towel", "0/towel2", has_backs=True)
CLOCK = _role("clock", "0/cuckooClock")

ROLES = [role for role in dict(globals()).values() if isinstance(role, Role)]
MODELS = sorted({model for role in ROLES for model in role.models})
