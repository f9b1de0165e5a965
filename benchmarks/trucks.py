"""Whether trucks' routes obey the map, judged from its raw tags and with none of waylore's readers.

    WAYLORE_DATA=... python benchmarks/trucks.py

A route's coordinates are looked up among the file's nodes. Half of the trips are random, and half run from
one side of a road that bars the truck to the other. The van's routes are judged as if the truck drove them,
which shows that the check finds faults where there are some.
"""

import re
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise

import networkx
import numpy as np
import osmium
from fleets import map_path, new_fleet, teach, trip_maker
from harness import print_table

import waylore as wl

MAPS, TRIPS, PAYLOAD_KG = ("heidelberg", "porto", "lower-saxony-main-roads"), 300, 4000
TRUCK = wl.Vehicle.preset("truck")
TONNES = (TRUCK.mass_kg + PAYLOAD_KG) / 1000
SIZES = {"maxheight": TRUCK.height_m, "maxwidth": TRUCK.width_m, "width": TRUCK.width_m}
SIZES |= {"maxlength": TRUCK.length_m, "maxweight": TONNES, "maxweightrating": TONNES}
OPEN = {"yes", "permissive", "designated", "public", "discouraged", "unknown"}
LOCAL = {"destination", "delivery", "private", "permit", "customers", "residents"}
BLOCKS = {"bollard", "block", "cycle_barrier", "chain", "fence", "wall", "bus_trap", "jersey_barrier"}
ROADS = {"motorway", "trunk", "primary", "secondary", "tertiary", "unclassified", "residential", "road"}
ROADS |= {"living_street", "service", "ferry"}
DAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
CONDITION = re.compile(r"([^@;]+?) *@ *\(?([^@()]+?)\)?(?:; *(?=[^@;]+@)|$)")
HOURS = re.compile(r"(?:(\w\w)(?:-(\w\w))? )?(\d\d?):(\d\d) ?- ?(\d\d?):(\d\d)")


def holds(condition, moments):
    """Only a rule that holds all through the trip counts."""
    if weight := re.fullmatch(r"weight *> *([\d.]+)", condition):
        return float(weight[1]) < TONNES
    for first, last, *clock in HOURS.findall(condition):
        start, end = (60 * int(clock[k]) + int(clock[k + 1]) for k in (0, 2))
        days = range(DAYS.index(first), DAYS.index(last or first) + 1) if first in DAYS else range(7)
        minutes = [(60 * each.hour + each.minute - start) % 1440 for each in moments]
        if all(each.weekday() in days for each in moments) and max(minutes) < (end - start) % 1440:
            return True
    return False


def value(tags, key, side, moments):
    found = tags.get(key + side, tags.get(key))
    for text in (tags.get(f"{key}:conditional", ""), tags.get(f"{key}{side}:conditional", "")):
        for said, condition in CONDITION.findall(text):
            found = said.strip() if holds(condition, moments) else found
    return found


def verdict(tags, side="", moments=()):
    """What bars the truck, if anything, and whether it may go there to reach a stop."""
    moments = moments or [datetime(2030, 1, 1, hour) for hour in (3, 11, 19)]
    for key, size in SIZES.items():
        for name in (key, f"{key}:physical", f"{key}:hgv"):
            number = re.fullmatch(r"(\d+(?:[.,]\d+)?) ?[mt]?", value(tags, name, side, moments) or "")
            if number and 0 < float(number[1].replace(",", ".")) < size:
                exception = tags.get(f"{name}:conditional", "")
                return key, any(word in exception for word in LOCAL)
    for key in ("hgv", "motor_vehicle", "vehicle", "access"):
        if said := value(tags, key, side, moments):
            words = {word.strip() for word in said.split(";")}
            exception = tags.get(f"{key}:conditional", "")
            is_local = bool(words & LOCAL) or any(word in exception for word in LOCAL)
            return (None, False) if words & OPEN else (key, is_local)
    if tags.get("service") in ("parking_aisle", "driveway", "drive-through"):
        return "service", True
    return "barrier" if tags.get("barrier") in BLOCKS else None, False


class RawMap:
    def __init__(self, path):
        self.steps, self.node_tags, self.rules, self.barred = {}, {}, {}, []
        places = {}
        for item in osmium.FileProcessor(path):
            tags = dict(item.tags)
            if item.is_node():
                places[item.id] = item.location.x, item.location.y
                if tags.keys() & {"barrier", "hgv", "access", *SIZES} and "crossing" not in tags:
                    self.node_tags[places[item.id]] = tags
            elif item.is_way() and ("highway" in tags or tags.get("route") == "ferry"):
                line = [places.get(node.ref) for node in item.nodes]
                for a, b in pairwise(line):
                    self.steps.setdefault((a, b), []).append((item.id, tags, ":forward"))
                    self.steps.setdefault((b, a), []).append((item.id, tags, ":backward"))
                cause, is_local = verdict(tags)
                if line[0] and cause in (*SIZES, "hgv") and not is_local:
                    self.barred.append(np.array(line[0][::-1]) / 1e7)
            elif item.is_relation() and (rule := tags.get("restriction:hgv", tags.get("restriction"))):
                members = {(each.role, each.type): each.ref for each in item.members}
                if (
                    not tags.keys() & {"except", "hour_on", "restriction:conditional"}
                    and ("via", "n") in members
                ):
                    via = places.get(members["via", "n"])
                    self.rules.setdefault((members.get(("from", "w")), via), []).append(
                        (rule, members.get(("to", "w")))
                    )
        self.nodes, self.through = set(places.values()), self.through_nodes()

    def judge(self, a, b, moments=()):
        """The verdict on a step from node to node, and its way. Of ways that overlap, the most lenient."""
        judged = []
        for way, tags, side in self.steps.get((a, b), []):
            is_one_way = tags.get("highway") == "motorway" or tags.get("junction") == "roundabout"
            oneway = tags.get("oneway", "yes" if is_one_way else "no")
            is_wrong = oneway == ("yes" if side == ":backward" else "-1")
            judged.append((*(("oneway", False) if is_wrong else verdict(tags, side, moments)), way))
        return min(judged, key=lambda each: (bool(each[0]), not each[1]), default=("no road", False, None))

    def through_nodes(self):
        """The largest set of nodes between which the truck can drive without using any local road."""
        free = [
            (a, b)
            for (a, b), ways in self.steps.items()
            if a
            and b
            and any(tags.get("highway", "ferry").removesuffix("_link") in ROADS for _, tags, _ in ways)
            and not (self.judge(a, b)[0] or verdict(self.node_tags.get(b, {}))[0])
        ]
        return max(networkx.strongly_connected_components(networkx.DiGraph(free)), key=len)

    def faults(self, route):
        start = datetime.fromisoformat(route.departure)
        moments = [start, start + timedelta(seconds=route.duration_s)]
        points = [(round(lon * 1e7), round(lat * 1e7)) for lon, lat in route.geometry["coordinates"]]
        line = [point for point in points if point in self.nodes]
        driven = [(*self.judge(a, b, moments), b) for a, b in pairwise(line) if a != b]
        # Roads for local traffic may only come before the route is on through roads, or after.
        through = [index for index, step in enumerate(driven) if not step[0] and step[3] in self.through]
        for index, (cause, is_local, way, node) in enumerate(driven):
            is_between = bool(through) and through[0] < index < through[-1]
            at_node = verdict(self.node_tags.get(node, {}), "", moments) if index + 1 < len(driven) else ()
            for reason, is_for_stops in filter(None, ((cause, is_local), at_node)):
                if reason and (is_between or not is_for_stops):
                    yield f"{reason} on way {way}"
            for rule, onto in self.rules.get((way, node), []) if index + 1 < len(driven) else []:
                is_taken = driven[index + 1][2] == onto
                if rule.startswith("no_") and is_taken and onto != way:
                    yield f"{rule} from way {way}"


def measure(name):
    raw, rng, counts = RawMap(map_path(name)), np.random.default_rng(0), Counter()
    with new_fleet(name) as fleet:
        fleet.set_vehicle("truck", type="truck")
        trips = trip_maker(fleet.network)(TRIPS, 0)
        for middle in rng.choice(raw.barred, TRIPS):
            step = rng.normal(0, 0.006, 2)
            trips.append((tuple(middle - step), tuple(middle + step)))
        for half in (trips[0::2], trips[1::2]):
            for trip in half:
                departure = datetime(2030, 5, 6) + timedelta(hours=rng.uniform(0, 168))
                asked = [
                    wl.RouteRequest(*trip, departure=departure, vehicle="truck", payload_kg=PAYLOAD_KG),
                    wl.RouteRequest(*trip, departure=departure),
                ]
                for kind, route in zip(("truck", "van"), fleet.routes(asked), strict=True):
                    if not isinstance(route, Exception):
                        faults = set(raw.faults(route))
                        counts.update({kind: 1, f"{kind} faults": bool(faults)})
                        if faults and kind == "truck":
                            print(name, trip, departure, faults)
            if half[0] is trips[0]:
                teach(fleet, 60)
    return [name, *(f"{counts[key]:,}" for key in ("truck", "truck faults", "van", "van faults"))]


if __name__ == "__main__":
    header = ["Map", "Truck routes", "That break a rule", "Van routes", "That the truck may not drive"]
    print_table(header, [measure(name) for name in MAPS])
