/* What this process may do. Try a call first, and use this only to explain a refusal. */
#ifndef RIGHTS_H
#define RIGHTS_H

#include "machine.h"

struct rights {
    int paranoid;  /* perf_event_paranoid */
    bool has_perf; /* false if the kernel was built without it */
    bool cap_perfmon, cap_sys_admin, cap_sys_rawio;
    bool in_user_namespace; /* capabilities held there do not count, and are false above */
    bool has_seccomp;
    char lockdown[24]; /* "integrity" or "confidentiality"; empty if off or not visible */
};

struct rights rights_read(const struct dramstat_machine *machine);

#endif
