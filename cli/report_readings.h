#ifndef REPORT_READINGS_H
#define REPORT_READINGS_H

#include "call.h"

/* Whether `report` was given saved readings, and not one recording. */
bool names_saved_readings(const struct call *call);
int report_readings(struct call *call, struct dramstat_error *error);

#endif
