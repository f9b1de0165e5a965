// The fleet view: the report's answers, and the stored trips.

import { showReport } from "./report.js";
import { showTrips } from "./trips.js";

export function showFleet() {
  showReport();
  showTrips();
}
