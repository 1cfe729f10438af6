/* Puts each task into its subject's tag. The kernel does the same for tasks that are born later. */
#ifndef ENROL_H
#define ENROL_H

#include "population.h"
#include "tags.h"

/* Goes on until nothing is left to move, and leaves its findings in the subjects. It does what it
 * can, and returns the first failure; or else whether it moved a task. */
int enrol(struct tags *tags, struct population *population, const struct subjects *subjects,
          bool is_thorough, struct dramstat_error *error);

#endif
