#include "rights.h"
#include "files.h"
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>

static void read_lockdown(int root, char *mode, size_t size)
{
    char text[4096];
    const char *at = NULL;

    /* securityfs is often not mounted; then the boot option is the only sign. */
    if (read_text(root, text, sizeof text, "sys/kernel/security/lockdown") > 0)
        at = strchr(text, '[');
    else if (read_text(root, text, sizeof text, "proc/cmdline") > 0 &&
             (at = strstr(text, "lockdown=")))
        at = strchr(at, '=');
    if (at && strncmp(at + 1, "none", 4) != 0)
        snprintf(mode, size, "%.*s", (int)strcspn(at + 1, "] "), at + 1);
}

struct rights rights_read(const struct dramstat_machine *machine)
{
    struct rights rights = {0};
    char status[4096], users[128];
    long long paranoid = 0;

    rights.has_perf =
        read_number(machine->root, &paranoid, "proc/sys/kernel/perf_event_paranoid") != -ENOENT;
    rights.paranoid = (int)paranoid;
    rights.in_user_namespace =
        read_text(machine->root, users, sizeof users, "proc/self/uid_map") >= 0 &&
        !strstr(users, " 4294967295");

    read_text(machine->root, status, sizeof status, "proc/self/status");
    uint64_t held =
        rights.in_user_namespace ? 0 : strtoull(find_field(status, "CapEff") ?: "0", NULL, 16);
    rights.cap_perfmon = held >> CAP_PERFMON & 1;
    rights.cap_sys_admin = held >> CAP_SYS_ADMIN & 1;
    rights.cap_sys_rawio = held >> CAP_SYS_RAWIO & 1;
    rights.has_seccomp = *(find_field(status, "Seccomp") ?: "0") != '0';
    read_lockdown(machine->root, rights.lockdown, sizeof rights.lockdown);
    return rights;
}

void dramstat_machine_rights(const struct dramstat_machine *machine, char *text, size_t size)
{
    struct rights rights = rights_read(machine);
    char paranoid[32] = "no perf_event_paranoid";

    if (rights.has_perf)
        snprintf(paranoid, sizeof paranoid, "perf_event_paranoid %d", rights.paranoid);
    snprintf(text, size, "%s%s%s%s%s%s%s", paranoid, rights.cap_sys_admin ? ", CAP_SYS_ADMIN" : "",
             rights.cap_perfmon ? ", CAP_PERFMON" : "",
             rights.in_user_namespace ? ", user namespace" : "",
             rights.has_seccomp ? ", seccomp filter" : "", *rights.lockdown ? ", lockdown " : "",
             rights.lockdown);
}
