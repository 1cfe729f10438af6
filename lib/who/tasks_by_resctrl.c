/* Rows for processes or cgroups: those that were named, or the busiest. */
#include "clock.h"
#include "enrol.h"
#include <stdio.h>

enum { BUSIEST = 16 };

#define MOVES_PERIOD_NS (SECOND / 4)

struct roll {
    struct tags tags;
    struct population *population;
    struct subjects subjects;
    bool follows_busiest, has_moved;
    unsigned surveys;
    int64_t enrolled_ns, ranked_ns;
};

static void flag_findings(struct subject *subject)
{
    static const struct flaw all_held = {DRAMSTAT_UNAVAILABLE,
                                         "another program's resctrl group holds its tasks"},
                             some_held = {DRAMSTAT_ESTIMATED,
                                          "another program's resctrl group holds some of its "
                                          "tasks, which count as `other`"},
                             all_missed = {DRAMSTAT_NOT_COUNTED,
                                           "its tasks could not be tagged: RMIDs may have run out"},
                             some_missed = {DRAMSTAT_ESTIMATED,
                                            "some of its tasks could not be tagged, and count as "
                                            "`other`"},
                             late = {DRAMSTAT_ESTIMATED,
                                     "tasks joined or left it, and were not noticed at once"};

    if (subject->was_late)
        account_flag(subject->account, &late);
    subject->was_late = false;
    if (subject->missed && subject->holder_tid)
        account_flag(subject->account, subject->counted ? &some_held : &all_held);
    else if (subject->missed)
        account_flag(subject->account, subject->counted ? &some_missed : &all_missed);
}

static int enrol_all(struct roll *roll, bool is_thorough, struct dramstat_error *error)
{
    /* With nobody else about, a thread can only be where its process is. */
    is_thorough |= roll->has_moved || roll->surveys != roll->tags.surveys ||
                   roll->tags.groups.count > roll->tags.taken + 1;
    int result = enrol(&roll->tags, roll->population, &roll->subjects, is_thorough, error);

    tags_unlock(&roll->tags);
    roll->has_moved = result != 0;
    roll->surveys = roll->tags.surveys;
    roll->enrolled_ns = dramstat_now();
    return MIN(result, 0);
}

/* What was missing before counts against this interval too. */
static void catch_up(struct roll *roll, int64_t unless_within_ns)
{
    ARRAY_EACH (subject, &roll->subjects)
        flag_findings(*subject);
    if (dramstat_now() - roll->enrolled_ns < unless_within_ns &&
        roll->surveys == roll->tags.surveys)
        return;
    enrol_all(roll, false, NULL);
    ARRAY_EACH (subject, &roll->subjects)
        flag_findings(*subject);
}

static void follow_moves(void *context)
{
    catch_up(context, MOVES_PERIOD_NS / 2);
}

/* A process changes its name when it runs a program. */
static void read_name(const struct roll *roll, struct account *account)
{
    char name[16]; /* as ps has it: a kernel worker's goes on with its latest job */

    if (account->scope.name && read_text(roll->tags.who->machine->root, name, sizeof name,
                                         "proc/%d/comm", account->scope.pid) > 0)
        memcpy(account->name, name, sizeof name);
}

static void update(void *context)
{
    tags_update(&((struct roll *)context)->tags);
}

static struct subject *find_subject(const struct roll *roll, const struct candidate *candidate)
{
    ARRAY_EACH (subject, &roll->subjects) {
        const struct account *account = (*subject)->account;

        if (account->scope.pid == candidate->scope.pid && (*subject)->birth == candidate->birth &&
            (!account->scope.cgroup || strcmp(account->cgroup, candidate->scope.cgroup) == 0))
            return *subject;
    }
    return NULL;
}

static int add_subject(struct roll *roll, const struct candidate *candidate,
                       struct dramstat_error *error)
{
    struct subject *subject = calloc(1, sizeof *subject);
    int result = subject && ARRAY_RESERVE(&roll->subjects, roll->subjects.count + 1)
                     ? account_open(roll->tags.who, candidate->scope, &subject->account, error)
                     : fail_memory(error);

    if (result < 0) {
        free(subject);
        return result;
    }
    subject->birth = candidate->birth;
    read_name(roll, subject->account);
    roll->subjects.items[roll->subjects.count++] = subject;
    return 0;
}

static void drop_unchosen(struct roll *roll, bool is_reading)
{
    static const struct flaw left = {DRAMSTAT_ESTIMATED,
                                     "it was among the busiest for only a part of this interval"};
    struct tags *tags = &roll->tags;
    size_t kept = 0;

    ARRAY_EACH (subject, &roll->subjects) {
        if ((*subject)->is_chosen) {
            roll->subjects.items[kept++] = *subject;
            continue;
        }
        for (size_t i = tags->groups.count; i-- > 0;)
            if (tags->groups.items[i]->owner == *subject)
                tag_remove(tags, tags->groups.items[i]);
        if (!is_reading)
            account_flag((*subject)->account, &left);
        account_close((*subject)->account);
        free(*subject);
    }
    roll->subjects.count = kept;
}

static int busiest_first(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)b)->busy_ns, ((const struct candidate *)a)->busy_ns);
}

static int rank(struct roll *roll, struct candidates *candidates, struct dramstat_error *error)
{
    int64_t now = dramstat_now(), head_start_ns = (now - roll->ranked_ns) / 200;
    int result = roll->population->rank(roll->population, candidates);
    size_t busy = 0;

    roll->ranked_ns = now;
    if (result == -ENOTSUP)
        return fail(error, ENOTSUP, "finding the busiest cgroups takes version 2; name them by -G");
    if (result < 0)
        return fail(error, -result, "cannot find the busiest: %s", strerror(-result));
    /* A newcomer must be clearly busier, as each change puts an RMID into limbo. */
    ARRAY_EACH (candidate, candidates) {
        if (find_subject(roll, candidate))
            candidate->busy_ns = MAX(candidate->busy_ns, 0) / 4 * 5 + head_start_ns + 1;
        if (candidate->busy_ns > 0)
            candidates->items[busy++] = *candidate;
    }
    candidates->count = busy;
    ARRAY_SORT(candidates, busiest_first);
    candidates->count = MIN(busy, MIN(BUSIEST, roll->tags.allowance));
    return 0;
}

/* Returns whether the choice has changed. */
static int choose_busiest(struct roll *roll, bool is_reading, struct dramstat_error *error)
{
    AUTO_FREE struct candidates candidates = {0};
    size_t before = roll->subjects.count;

    TRY(rank(roll, &candidates, error));
    ARRAY_EACH (subject, &roll->subjects)
        (*subject)->is_chosen = false;
    ARRAY_EACH (candidate, &candidates) {
        struct subject *subject = find_subject(roll, candidate);

        if (subject)
            subject->is_chosen = true;
    }
    tags_try_lock(&roll->tags);
    drop_unchosen(roll, is_reading);
    size_t kept = roll->subjects.count;
    ARRAY_EACH (candidate, &candidates) {
        if (find_subject(roll, candidate))
            continue;
        TRY(add_subject(roll, candidate, error));
        /* It has nothing to show for the interval that ends now. */
        account_hide(roll->subjects.items[roll->subjects.count - 1]->account, is_reading);
    }
    return kept != before || kept != roll->subjects.count;
}

/* If it can be, the choice changes between two intervals: then every row covers a whole one. */
static void follow_busiest(struct roll *roll, bool is_reading)
{
    if (dramstat_now() - roll->ranked_ns < (is_reading ? 9 : 19) * SECOND / 10)
        return;
    if (choose_busiest(roll, is_reading, NULL) != 0) {
        enrol_all(roll, true, NULL);
        ARRAY_EACH (subject, &roll->subjects)
            (*subject)->was_late &= !is_reading;
    }
    tags_unlock(&roll->tags);
}

static void review(void *context, bool is_reading)
{
    struct roll *roll = context;

    catch_up(roll, roll->population->has_moves ? 20 * MILLISECOND : SECOND / 2);
    ARRAY_EACH (subject, &roll->subjects)
        if ((*subject)->counted || (*subject)->missed)
            read_name(roll, (*subject)->account);
    if (roll->follows_busiest)
        follow_busiest(roll, is_reading);
}

static void release(void *context)
{
    struct roll *roll = context;

    tags_close(&roll->tags);
    if (roll->population)
        roll->population->release(roll->population);
    ARRAY_EACH (subject, &roll->subjects)
        free(*subject);
    free(roll->subjects.items);
    free(roll);
}

/* That some tasks are held is worth a notice; that all are is a failure. */
static int report_holder(const struct roll *roll, struct dramstat_error *error)
{
    const struct subject *held = NULL;
    bool counts_any = false;
    char what[24];

    ARRAY_EACH (subject, &roll->subjects) {
        held = held ?: (*subject)->holder_tid ? *subject : NULL;
        counts_any |= (*subject)->counted || !(*subject)->holder_tid;
    }
    if (!held)
        return 0;
    snprintf(what, sizeof what, "task %d", held->holder_tid);
    return tags_report_held(&roll->tags, what, held->holder, !counts_any && !roll->follows_busiest,
                            error);
}

static int add_named(struct roll *roll, const struct dramstat_who_options *options,
                     struct dramstat_error *error)
{
    size_t named = options->pid_count + options->cgroup_count;
    struct candidate candidate;

    for (size_t i = 0; i < named; i++) {
        TRY(roll->population->identify(roll->population, options, i, &candidate, error));
        if (find_subject(roll, &candidate))
            continue;
        if (roll->subjects.count > (size_t)roll->tags.resctrl.rmids)
            return tags_allow(&roll->tags, options->max_rmids, named, error);
        TRY(add_subject(roll, &candidate, error));
    }
    return tags_allow(&roll->tags, options->max_rmids, roll->subjects.count, error);
}

/* Before anything is mounted or changed: a wrong name costs nothing, and CPU times need a start. */
static int look_around(struct roll *roll, const struct dramstat_who_options *options,
                       struct dramstat_error *error)
{
    AUTO_FREE struct candidates candidates = {0};
    struct candidate candidate;

    for (size_t i = 0; i < options->pid_count + options->cgroup_count; i++)
        TRY(roll->population->identify(roll->population, options, i, &candidate, error));
    return roll->follows_busiest ? rank(roll, &candidates, error) : 0;
}

static int add_busiest(struct roll *roll, unsigned max_rmids, struct dramstat_error *error)
{
    struct timespec first_look = timespec_of(roll->ranked_ns + 50 * MILLISECOND);

    TRY(tags_allow(&roll->tags, max_rmids, 1, error));
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &first_look, NULL);
    return choose_busiest(roll, false, error);
}

int tasks_by_resctrl(struct who *who, const struct dramstat_who_options *options,
                     struct dramstat_error *error)
{
    struct roll *roll = calloc(1, sizeof *roll);

    if (!roll)
        return fail_memory(error);
    roll->follows_busiest = !options->pid_count && !options->cgroup_count;
    who->way = (struct way){roll, update, review, release};
    roll->population =
        (options->by == DRAMSTAT_BY_CGROUP ? cgroups_open : processes_open)(who->machine);
    if (!roll->population)
        return fail_memory(error);
    TRY(look_around(roll, options, error));
    TRY(tags_open(&roll->tags, who, "tasks", error));
    if (!file_exists(who->machine->root, "proc/self/cpu_resctrl_groups"))
        return fail(error, ENOTSUP,
                    "this kernel does not show a task's resctrl group; Linux does from 5.7");
    if (roll->follows_busiest)
        TRY(add_busiest(roll, options->max_rmids, error));
    else
        TRY(add_named(roll, options, error));
    TRY(enrol_all(roll, true, error));
    ARRAY_EACH (subject, &roll->subjects)
        (*subject)->was_late = false;
    TRY(report_holder(roll, error));
    if (!roll->population->has_moves)
        return 0;
    return monitor_add_chore(who->monitor, (struct chore){roll, follow_moves, MOVES_PERIOD_NS},
                             error);
}
