/* The kernel's PMUs, with the formats and aliases that they publish. */
#ifndef PMU_H
#define PMU_H

#include "machine.h"

enum { PMU_NAME_SIZE = 64, CONFIG_WORDS = 4 };

struct pmu {
    char name[PMU_NAME_SIZE];
    uint32_t type;
    int instance;    /* N of NAME_N; 0 if there is none */
    bool is_uncore;  /* it counts for a part of the machine, and not for a CPU or task */
    struct ids cpus; /* uncore: one for each die that has it. Else those it serves; empty: all */
};

struct pmus {
    ARRAY_FIELDS(struct pmu);
};

/* "NAME_*" is NAME and NAME_N alone, so uncore_imc_* leaves uncore_imc_free_running_0 out.
 * Any other pattern is the shell's. */
bool pmu_matches(const char *pattern, const char *name);
/* Appends those that match, in natural order. */
int pmus_find(const struct dramstat_machine *machine, const char *pattern, struct pmus *pmus,
              struct dramstat_error *error);
/* Those of the cores themselves: `cpu`, or one for each type of core. */
int pmus_find_core(const struct dramstat_machine *machine, struct pmus *pmus,
                   struct dramstat_error *error);
void pmus_free(struct pmus *pmus);

/* Where a term goes: the bits `mask` of config word `word`. */
struct field {
    unsigned word;
    uint64_t mask;
};

/* From a format file's text, such as "config:0-7,32-35". */
bool field_parse(const char *format, struct field *field);
/* Replaces the field's bits; false if the value is too wide for them. */
bool field_set(struct field field, uint64_t value, uint64_t config[CONFIG_WORDS]);
uint64_t field_get(struct field field, const uint64_t config[CONFIG_WORDS]);

/* Applies a list as the kernel and our tables write it: terms, `config=`, and aliases. */
int pmu_encode(const struct dramstat_machine *machine, const char *pmu, const char *terms,
               uint64_t config[CONFIG_WORDS], struct dramstat_error *error);
/* The bytes that one count of an alias stands for, by its scale and unit; 0 if it does not say. */
int pmu_alias_bytes(const struct dramstat_machine *machine, const char *pmu, const char *alias);

#endif
