/* How much of the machine this process can take, by /proc, sysfs and its cgroups (v1 or v2). */
#ifndef ALLOWANCE_H
#define ALLOWANCE_H

#include "machine/machine.h"

#define UNLIMITED UINT64_MAX

/* Bytes that can be had without swapping, or meeting a cgroup's limit. */
uint64_t memory_allowance(const struct dramstat_machine *machine);
uint64_t node_allowance(const struct dramstat_machine *machine, int node);
bool node_has_memory(const struct dramstat_machine *machine, int node);
/* Threads that can run all the time within the cgroups' CPU quota; at least 1. */
uint64_t thread_allowance(const struct dramstat_machine *machine);
/* The nodes that have memory which this process may use. */
int allowed_nodes(const struct dramstat_machine *machine, struct ids *nodes);
/* This process's bytes in transparent huge pages. */
uint64_t huge_bytes(const struct dramstat_machine *machine);

#endif
