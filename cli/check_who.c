#include "checks.h"

static int check_who(const struct call *call, enum dramstat_source source, struct text *found,
                     struct dramstat_error *error)
{
    char offer[160];

    TRY(dramstat_check_who(call->machine, source, offer, sizeof offer, error));
    text_add(found, offer);
    return 0;
}

int check_resctrl(struct call *call, struct text *found, struct dramstat_error *error)
{
    return check_who(call, DRAMSTAT_RESCTRL, found, error);
}

int check_msr(struct call *call, struct text *found, struct dramstat_error *error)
{
    return check_who(call, DRAMSTAT_MSR, found, error);
}

int repair_machine(struct call *call, struct text *found, struct dramstat_error *error)
{
    int undone = TRY(dramstat_repair(call->machine, error));

    if (undone)
        text_format(found, "undid %d change%s that killed runs had left", undone,
                    undone == 1 ? "" : "s");
    else
        text_add(found, "nothing was left to undo");
    return 0;
}
