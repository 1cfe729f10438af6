/* Counters are per domain, so one tag serves one CPU in each. */
#include "tags.h"
#include <stdio.h>

enum { LIST_SIZE = 8192 };

struct seat {
    struct account *account;
    size_t domain;
    enum { UNTAGGED, TAGGED, OFFLINE, HELD } state;
    bool is_confirmed;
    struct resctrl_group *control, *holder; /* while arranging */
};

struct board {
    struct tags tags;
    struct ids cpus;
    struct seat *seats; /* in the order of `cpus` */
    size_t tagged;
    bool others_hold_tasks;
    unsigned surveys;
    int64_t tasks_checked_ns;
};

#define EACH_SEAT(seat, board)                                                                     \
    for (struct seat *seat = (board)->seats; seat < (board)->seats + (board)->cpus.count; seat++)

static struct seat *seat_of(const struct board *board, int cpu)
{
    int at = ids_find(&board->cpus, cpu);

    return at < 0 ? NULL : &board->seats[at];
}

static void read_members(const struct resctrl_group *tag, char list[LIST_SIZE])
{
    ssize_t length = pread(tag->members, list, LIST_SIZE - 1, 0);

    list[MAX(length, 1) - 1] = '\0'; /* the line's end */
}

static bool is_undisturbed(const struct board *board)
{
    char list[LIST_SIZE];

    EACH_GROUP (tag, &board->tags) {
        if (!tag->change)
            continue;
        read_members(tag, list);
        if (!tag->cpus || strcmp(list, tag->cpus) != 0)
            return false;
    }
    return board->tagged == board->cpus.count && board->surveys == board->tags.surveys;
}

static void confirm_tag(struct board *board, struct resctrl_group *tag, const struct ids *members)
{
    for (size_t i = 0; i < board->tags.resctrl.domains.count; i++) {
        struct post *post = &tag->posts[i];

        if (post->account && ids_find(members, post->account->scope.cpu) >= 0)
            seat_of(board, post->account->scope.cpu)->is_confirmed = true;
        else
            post->account = NULL;
    }
}

/* Finds out which groups each CPU is in. One that is in none is offline. */
static int locate_cpus(struct board *board, struct dramstat_error *error)
{
    char list[LIST_SIZE];

    EACH_SEAT (seat, board) {
        seat->control = seat->holder = NULL;
        seat->is_confirmed = false;
    }
    EACH_GROUP (group, &board->tags) {
        AUTO_FREE struct ids members = {0};

        read_text(board->tags.resctrl.root, list, sizeof list, "%s/cpus_list", group->path);
        if (ids_parse(&members, list) < 0)
            return fail_memory(error);
        if (group->change)
            confirm_tag(board, group, &members);
        ARRAY_EACH (cpu, &members) {
            struct seat *seat = seat_of(board, *cpu);

            if (seat && !group->change)
                *(group->control ? &seat->holder : &seat->control) = group;
        }
    }
    return 0;
}

static int find_tag(struct board *board, const struct seat *seat, struct dramstat_error *error)
{
    struct tags *tags = &board->tags;
    struct resctrl_group *found = NULL;

    if (!tags_try_lock(tags))
        return fail(error, EBUSY, "resctrl is locked");
    EACH_GROUP (tag, tags)
        if (!found && tag->change && tag->control == seat->control &&
            !tag->posts[seat->domain].account)
            found = tag;
    if (!found)
        TRY(tag_make(tags, seat->control, &found, error));
    return tag_assign(tags, found, seat->domain, seat->account, error);
}

static int write_members(struct board *board, struct resctrl_group *tag,
                         struct dramstat_error *error)
{
    AUTO_FREE struct ids members = {0};
    char list[LIST_SIZE], present[LIST_SIZE];

    for (size_t i = 0; i < board->tags.resctrl.domains.count; i++)
        if (tag->posts[i].account && !ids_add(&members, tag->posts[i].account->scope.cpu))
            return fail_memory(error);
    ids_format(&members, list, sizeof list);
    free(tag->cpus);
    tag->cpus = strdup(list);
    read_members(tag, present);
    if (strcmp(list, present) == 0)
        return 0;
    machine_log(board->tags.who->machine, DRAMSTAT_TRACE, "write %s to %s/cpus_list", list,
                tag->path);
    if (dprintf(tag->members, "%s\n", list) < 0)
        return resctrl_refusal(&board->tags.resctrl, "tag CPUs", error);
    return 0;
}

static int settle(struct board *board, struct seat *seat, struct dramstat_error *error)
{
    static const struct flaw is_held = {DRAMSTAT_UNAVAILABLE,
                                        "another program's resctrl group holds this CPU"},
                             no_rmid = {DRAMSTAT_NOT_COUNTED, "no RMID could be had for this CPU"};
    const struct flaw *const after[] = {[UNTAGGED] = &no_rmid,
                                        [TAGGED] = &cpu_was_reset,
                                        [OFFLINE] = &cpu_came_online,
                                        [HELD] = &is_held};
    const struct flaw *flaw = after[seat->state];
    int result = 0;

    if (seat->is_confirmed)
        return 0;
    if (!seat->control) {
        seat->state = OFFLINE;
        return 0;
    }
    if (seat->holder) {
        flaw = seat->state == TAGGED ? flaw : &is_held;
        seat->state = HELD;
    } else {
        result = find_tag(board, seat, error);
        flaw = result < 0 ? &no_rmid : flaw;
        seat->state = result < 0 ? UNTAGGED : TAGGED;
    }
    if (board->tags.who->is_ready)
        account_flag(seat->account, flaw);
    return result;
}

/* Tags every CPU that is free and has no tag. It goes on after a failure, and returns the first. */
static int arrange(struct board *board, struct dramstat_error *error)
{
    int failure = 0;

    board->surveys = board->tags.surveys;
    tags_try_lock(&board->tags);
    TRY(locate_cpus(board, error));
    board->tagged = 0;
    EACH_SEAT (seat, board) {
        int result = settle(board, seat, failure ? NULL : error);

        failure = failure ?: result;
        board->tagged += seat->state == TAGGED;
    }
    EACH_GROUP (tag, &board->tags) {
        int result = tag->change ? write_members(board, tag, failure ? NULL : error) : 0;

        failure = failure ?: result;
    }
    return failure;
}

static bool others_hold_tasks(const struct tags *tags)
{
    char first[8];

    EACH_GROUP (group, tags)
        if (is_foreign(group) &&
            read_text(tags->resctrl.root, first, sizeof first, "%s/tasks", group->path) > 0)
            return true;
    return false;
}

static void check_tasks(struct board *board)
{
    static const struct flaw tasks_win = {
        DRAMSTAT_ESTIMATED, "a resctrl group holds tasks, whose traffic is in `other` and not in "
                            "their CPU's row"};
    bool did_hold = board->others_hold_tasks;
    int64_t now = dramstat_now();

    /* Each look costs the kernel a walk over all tasks. */
    if (now - board->tasks_checked_ns > 50 * MILLISECOND || board->surveys != board->tags.surveys) {
        board->others_hold_tasks = others_hold_tasks(&board->tags);
        board->tasks_checked_ns = now;
    }
    if (did_hold || board->others_hold_tasks)
        EACH_SEAT (seat, board)
            account_flag(seat->account, &tasks_win);
}

static void update(void *context)
{
    tags_update(&((struct board *)context)->tags);
}

static void review(void *context, bool is_reading)
{
    struct board *board = context;

    (void)is_reading;
    check_tasks(board);
    if (!is_undisturbed(board) && arrange(board, NULL) == -ENOMEM)
        EACH_SEAT (seat, board)
            account_flag(seat->account, &cpu_was_reset);
    tags_unlock(&board->tags);
}

static void release(void *context)
{
    struct board *board = context;

    tags_close(&board->tags);
    free(board->cpus.items);
    free(board->seats);
    free(board);
}

/* Returns the most CPUs in one domain. */
static int seat_cpus(struct board *board, struct dramstat_error *error)
{
    AUTO_FREE int *crowds = calloc(board->tags.resctrl.domains.count, sizeof *crowds);
    int most = 0;

    board->seats = calloc(board->cpus.count, sizeof *board->seats);
    if (!crowds || !board->seats)
        return fail_memory(error);
    EACH_SEAT (seat, board) {
        int cpu = board->cpus.items[seat - board->seats];
        int domain = resctrl_domain_of(&board->tags.resctrl, cpu);

        if (domain < 0)
            return fail(error, ENODEV, "resctrl has no counters for the cache of CPU %d", cpu);
        seat->domain = domain;
        crowds[domain]++;
        most = MAX(most, crowds[domain]);
        TRY(account_open_for_cpu(board->tags.who, cpu, &seat->account, error));
    }
    return most;
}

/* That some CPUs are held is worth a notice; that all are is a failure. */
static int report_holder(const struct board *board, struct dramstat_error *error)
{
    char what[24];

    EACH_SEAT (seat, board) {
        if (seat->state != HELD)
            continue;
        snprintf(what, sizeof what, "CPU %d", seat->account->scope.cpu);
        return tags_report_held(&board->tags, what, name_of(seat->holder), !board->tagged, error);
    }
    return 0;
}

int cpus_by_resctrl(struct who *who, const struct dramstat_who_options *options,
                    struct dramstat_error *error)
{
    struct board *board = calloc(1, sizeof *board);

    if (!board)
        return fail_memory(error);
    who->way = (struct way){board, update, review, release};
    TRY(machine_select_cpus(who->machine, options->cpus, &board->cpus, error));
    TRY(tags_open(&board->tags, who, "cpus_list", error));
    int needed = TRY(seat_cpus(board, error));
    TRY(tags_allow(&board->tags, options->max_rmids, needed, error));
    TRY(arrange(board, error));
    tags_unlock(&board->tags);
    return report_holder(board, error);
}
