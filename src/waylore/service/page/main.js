// Starts the page: first what fills the state, then the views that follow it.

import { followAddress } from "./address.js";
import { planDays } from "./day/day.js";
import { showDay } from "./day/view.js";
import { showFleet } from "./fleet/view.js";
import { showLogs } from "./logs/view.js";
import { showMap } from "./map/view.js";
import { followStore } from "./session.js";
import { showShell } from "./shell.js";
import { planTrips } from "./trip/trip.js";
import { showTrip } from "./trip/view.js";

followStore();
followAddress();
planTrips();
planDays();

// The shell comes first, since the map and the charts measure what it shows.
showShell();
showMap();
showTrip();
showDay();
showFleet();
showLogs();
