#include "enrol.h"
#include <fcntl.h>
#include <stdio.h>

/* Where a task is now. */
struct place {
    char text[2 * NAME_MAX + 16];
    const char *monitor; /* "" if it is in no monitoring group */
    struct resctrl_group *control, *tag;
};

/* -ESRCH if the task has ended. */
static int locate(const struct tags *tags, int tid, struct place *place)
{
    int length = read_text(tags->who->machine->root, place->text, sizeof place->text,
                           "proc/%d/cpu_resctrl_groups", tid);
    char *second = strstr(place->text, "\nmon:");

    if (length < 0 || !second)
        return length == -ENOENT || length >= 0 ? -ESRCH : length;
    *second = '\0';
    const char *control = place->text + strlen("res:");
    place->control = tags_find(tags, strcmp(control, "/") == 0 ? "." : control);
    place->monitor = second + strlen("\nmon:");
    place->tag = NULL;
    EACH_GROUP (tag, tags)
        if (*place->monitor && tag->change && strcmp(name_of(tag), place->monitor) == 0)
            place->tag = tag;
    return 0;
}

static int find_tag(struct tags *tags, struct subject *subject, struct resctrl_group *control,
                    struct resctrl_group **found, struct dramstat_error *error)
{
    int result = 0;

    EACH_GROUP (tag, tags)
        if (tag->owner == subject && tag->control == control) {
            *found = tag;
            return 0;
        }
    TRY(tag_make(tags, control, found, error));
    (*found)->owner = subject;
    for (size_t i = 0; result == 0 && i < tags->resctrl.domains.count; i++)
        result = tag_assign(tags, *found, i, subject->account, error);
    if (result < 0)
        tag_remove(tags, *found);
    return result;
}

static int move(const struct tags *tags, int tid, int tasks, const struct resctrl_group *group)
{
    char text[16];

    machine_log(tags->who->machine, DRAMSTAT_TRACE, "write %d to %s/tasks", tid, group->path);
    return write(tasks, text, snprintf(text, sizeof text, "%d\n", tid)) < 0 ? -errno : 0;
}

/* Returns whether it moved the task. */
static int admit(struct tags *tags, const struct member *member, struct dramstat_error *error)
{
    struct subject *subject = member->subject;
    struct resctrl_group *tag;
    struct place place;

    /* 0 is a task of another pid namespace; to resctrl it would mean the writer. */
    if (!member->tid)
        return subject->missed++, 0;
    bool may_move = tags_try_lock(tags);
    int result = locate(tags, member->tid, &place);
    if (result == -ESRCH)
        return 0;
    if (result == 0 && place.tag && place.tag->owner == subject)
        return subject->counted++, 0;
    subject->missed++;
    if (result < 0)
        return fail(error, -result, "cannot see the resctrl group of task %d: %s", member->tid,
                    strerror(-result));
    if (*place.monitor && !place.tag) {
        snprintf(subject->holder, sizeof subject->holder, "%s", place.monitor);
        subject->holder_tid = member->tid;
        return 0;
    }
    if (!may_move || !place.control)
        return 0;
    TRY(find_tag(tags, subject, place.control, &tag, error));
    result = move(tags, member->tid, tag->members, tag);
    /* EINVAL: it has changed its control group this moment. */
    if (result < 0 && result != -ESRCH && result != -EINVAL)
        return resctrl_refusal(&tags->resctrl, "tag a task", error);
    subject->missed -= result != -EINVAL;
    subject->counted += result == 0;
    subject->was_late |= result == 0;
    if (place.tag)
        ((struct subject *)place.tag->owner)->was_late = true;
    return result != -ESRCH;
}

/* The control group takes it back. Returns whether it moved the task. */
static bool dismiss(struct tags *tags, const struct member *member)
{
    char path[NAME_MAX + 8];
    struct place place;

    /* A task that ends leaves its cgroup first. */
    if (task_is_ending(tags->who->machine, member->tid))
        return false;
    member->subject->was_late = true;
    if (!tags_try_lock(tags) || locate(tags, member->tid, &place) < 0 || !place.tag)
        return false;
    snprintf(path, sizeof path, "%s/tasks", place.tag->control->path);
    AUTO_CLOSE int tasks = openat(tags->resctrl.root, path, O_WRONLY | O_CLOEXEC);
    return move(tags, member->tid, tasks, place.tag->control) == 0;
}

static int compare_tids(const void *a, const void *b)
{
    return COMPARE(((const struct member *)a)->tid, ((const struct member *)b)->tid);
}

static int list_tagged(const struct tags *tags, struct members *members)
{
    char path[PATH_MAX];

    EACH_GROUP (tag, tags) {
        if (!tag->owner)
            continue;
        snprintf(path, sizeof path, "%s/tasks", tag->path);
        TRY(members_read(members, tags->resctrl.root, path, tag->owner));
    }
    return 0;
}

struct round {
    struct members tagged, wanted;
    bool has_moved;
};

static void free_round(struct round *round)
{
    free(round->tagged.items);
    free(round->wanted.items);
}

static const struct member *find_member(const struct members *members, const struct member *task)
{
    return members->count
               ? bsearch(task, members->items, members->count, sizeof *task, compare_tids)
               : NULL;
}

static int play(struct round *round, struct tags *tags, struct population *population,
                const struct subjects *subjects, bool is_thorough, struct dramstat_error *error)
{
    /* In this order: a task that is born in between must not look as if it had left. */
    int trouble = list_tagged(tags, &round->tagged)
                      ?: population->list(population, subjects, is_thorough, &round->wanted);

    ARRAY_EACH (subject, subjects) {
        (*subject)->counted = (*subject)->holder_tid = 0;
        (*subject)->missed = trouble < 0;
    }
    if (trouble < 0)
        return fail(error, -trouble, "cannot list tasks: %s", strerror(-trouble));
    ARRAY_SORT(&round->tagged, compare_tids);
    ARRAY_SORT(&round->wanted, compare_tids);
    ARRAY_EACH (member, &round->wanted) {
        const struct member *tagged = find_member(&round->tagged, member);

        if (tagged && tagged->subject == member->subject) {
            member->subject->counted++;
            continue;
        }
        int result = admit(tags, member, trouble ? NULL : error);
        trouble = trouble ?: MIN(result, 0);
        round->has_moved |= result > 0;
    }
    ARRAY_EACH (member, &round->tagged)
        if (population->has_moves && !find_member(&round->wanted, member))
            round->has_moved |= dismiss(tags, member);
    return trouble;
}

int enrol(struct tags *tags, struct population *population, const struct subjects *subjects,
          bool is_thorough, struct dramstat_error *error)
{
    /* A task that was not tagged yet may have had children meanwhile; they have fewer. */
    enum { MOST_ROUNDS = 8 };

    for (int played = 0; played < MOST_ROUNDS; played++) {
        AUTO(free_round) struct round round = {0};

        TRY(play(&round, tags, population, subjects, is_thorough || played, error));
        if (!round.has_moved)
            return played > 0;
    }
    return true;
}
