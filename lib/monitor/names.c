/* The words of the reading format. */
#include "dramstat.h"
#include "macros.h"
#include <string.h>

#define NAME_FUNCTION(kind, ...)                                                                   \
    const char *dramstat_##kind##_name(enum dramstat_##kind kind)                                  \
    {                                                                                              \
        static const char *const names[] = {__VA_ARGS__};                                          \
        return (size_t)(kind) < LENGTH(names) ? names[kind] : NULL;                                \
    }

NAME_FUNCTION(unit, "bytes", "events", "ns", "ratio")
NAME_FUNCTION(status, "ok", "scaled", "estimated", "not_counted", "unavailable", "invalid")
NAME_FUNCTION(source, "best", "perf", "direct", "resctrl", "msr", "core", "probe", "bench")
NAME_FUNCTION(level, "default", "system", "socket", "channel", "pmu", "cpu", "process", "cgroup")

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool dramstat_same_scope(const struct dramstat_scope *a, const struct dramstat_scope *b)
{
    return a->socket == b->socket && a->channel == b->channel && a->node == b->node &&
           a->cpu == b->cpu && a->pid == b->pid && same_text(a->pmu, b->pmu) &&
           same_text(a->cgroup, b->cgroup) && same_text(a->region, b->region) &&
           same_text(a->name, b->name);
}
