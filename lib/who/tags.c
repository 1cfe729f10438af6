#include "tags.h"
#include "lock.h"
#include "sources/msr.h"
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define PREFIX "dramstat-"

static int mount_unless_in_use(struct who *who, struct dramstat_error *error)
{
    struct change *claim;

    /* Another dramstat holds the claim for only a moment if it is mounting too. */
    for (int tries = 0; journal_claim(who->journal, MONITORING_REGISTERS, &claim, NULL) < 0;
         tries++) {
        if (resctrl_is_at_hand(who->machine))
            return 0;
        if (tries == 25) {
            TRY(journal_claim(who->journal, MONITORING_REGISTERS, &claim, error));
            break;
        }
        usleep(20000);
    }
    if (!resctrl_is_at_hand(who->machine)) {
        TRY(msr_check_unused(who->machine, UINT64_MAX, error));
        TRY(resctrl_mount(who->machine, error));
    }
    return journal_undo(who->journal, claim, error);
}

int tags_open(struct tags *tags, struct who *who, const char *member_file,
              struct dramstat_error *error)
{
    *tags = (struct tags){who, .resctrl.root = -1, .member_file = member_file};
    if (resctrl_is_at_hand(who->machine)) {
        TRY(resctrl_open(&tags->resctrl, who->machine, error));
        TRY(who_open_journal(who, error));
    } else {
        TRY(resctrl_foresee(who->machine, error));
        TRY(who_open_journal(who, error));
        TRY(mount_unless_in_use(who, error));
        TRY(resctrl_open(&tags->resctrl, who->machine, error));
    }
    who->events = tags->resctrl.events;
    TRY(who_open_books(who, error));
    if (lock_patiently(tags->resctrl.root, LOCK_EX) < 0)
        return fail(error, EBUSY, "another program keeps /" RESCTRL_FOLDER " locked; see lslocks");
    tags->is_locked = true;
    return tags_survey(tags, error);
}

void tags_close(struct tags *tags)
{
    if (!tags->who)
        return;
    tags_try_lock(tags);
    EACH_GROUP (group, tags) {
        group->is_seen = false;
        if (group->change)
            journal_undo(tags->who->journal, group->change, NULL);
    }
    tags_prune(tags);
    tags_unlock(tags);
    free(tags->groups.items);
    folder_close(&tags->top);
    resctrl_close(&tags->resctrl);
}

int tags_allow(struct tags *tags, unsigned max_rmids, size_t needed, struct dramstat_error *error)
{
    int rmids = TRY(
        rmid_allowance(tags->resctrl.rmids - (int)tags->groups.count, max_rmids, needed, error));
    int counters = resctrl_free_counters(&tags->resctrl);

    tags->allowance = MIN(rmids, counters);
    if (needed <= tags->allowance)
        return 0;
    error_set(error, ENOSPC, "this needs %zu bandwidth counters in a cache, and %d are free",
              needed, counters);
    error_remedy(error, "measure fewer at once, or remove resctrl groups that are not in use");
    return -ENOSPC;
}

bool tags_try_lock(struct tags *tags)
{
    return tags->is_locked = tags->is_locked || flock(tags->resctrl.root, LOCK_EX | LOCK_NB) == 0;
}

void tags_unlock(struct tags *tags)
{
    if (tags->is_locked)
        flock(tags->resctrl.root, LOCK_UN);
    tags->is_locked = false;
}

static int make_folder(struct tags *tags, struct resctrl_group *tag, struct dramstat_error *error)
{
    char path[PATH_MAX];
    struct stat status;

    snprintf(path, sizeof path, RESCTRL_FOLDER "/%s", tag->path);
    TRY(journal_folder(tags->who->journal, path, &tag->change, error));
    tags->taken++;
    machine_log(tags->who->machine, DRAMSTAT_TRACE, "mkdir /%s", path);
    if (mkdirat(tags->resctrl.root, tag->path, 0755) < 0)
        return resctrl_refusal(&tags->resctrl, "make a monitoring group", error);
    snprintf(path, sizeof path, "%s/%s", tag->path, tags->member_file);
    tag->members = openat(tags->resctrl.root, path, O_RDWR | O_CLOEXEC);
    if (tag->members < 0 || fstatat(tags->resctrl.root, tag->path, &status, 0) < 0)
        return resctrl_refusal(&tags->resctrl, "open a monitoring group", error);
    tag->inode = status.st_ino;
    return resctrl_assign_counters(&tags->resctrl, tag->path, error);
}

static void discard(struct tags *tags, struct resctrl_group *tag)
{
    if (tag->change)
        journal_undo(tags->who->journal, tag->change, NULL);
    tag->is_seen = false;
    tags_prune(tags);
}

int tag_make(struct tags *tags, struct resctrl_group *control, struct resctrl_group **tag,
             struct dramstat_error *error)
{
    char path[PATH_MAX];

    if (tags->taken >= tags->allowance) {
        error_set(error, ENOSPC, "this needs more than the %u RMIDs that it may take",
                  tags->allowance);
        error_remedy(error, "measure fewer at once, or allow more with --max-rmids");
        return -ENOSPC;
    }
    snprintf(path, sizeof path, "%s/mon_groups/" PREFIX "%s-%u", control->path,
             journal_id(tags->who->journal), tags->made++);
    *tag = tags_append(tags, path, control, true);
    if (!*tag)
        return fail_memory(error);
    int result = make_folder(tags, *tag, error);
    if (result < 0)
        discard(tags, *tag);
    return result;
}

int tag_assign(struct tags *tags, struct resctrl_group *tag, size_t domain, struct account *account,
               struct dramstat_error *error)
{
    struct post *post = &tag->posts[domain];
    bool is_new = !post->meter.group;

    meter_close(&post->meter);
    TRY(meter_open(&post->meter, &tags->resctrl, tag->path, domain, is_new, error));
    post->account = account;
    return 0;
}

void tag_remove(struct tags *tags, struct resctrl_group *tag)
{
    for (size_t i = 0; i < tags->resctrl.domains.count; i++)
        EACH_EVENT (event, tags->resctrl.events) {
            uint64_t *whole = &tag->control->posts[i].meter.last[event];

            /* A counter without a value is not in the sum. */
            if (!tag->posts[i].meter.gaps[event])
                *whole -= MIN(*whole, tag->posts[i].meter.last[event]);
        }
    tag->control->lost_a_tag = true;
    discard(tags, tag);
}

/* The control group first. What a tag counts between the two reads then falls short in `other`, and
 * is made up in the next interval; the other way round it would show there and stay. */
static void count(struct tags *tags, struct resctrl_group *control, size_t domain,
                  enum mbm_event event)
{
    struct post *post = &control->posts[domain];
    uint64_t whole, tagged = event == MBM_OCCUPANCY ? 0 : post->deficit[event];

    meter_prime(&post->meter, event);
    const struct flaw *any_gap = meter_read(&post->meter, event, &whole);
    if (any_gap == &counter_fell && control->lost_a_tag)
        any_gap = NULL;
    EACH_GROUP (tag, tags) {
        uint64_t amount;

        if (tag->control != control || !tag->posts || !tag->posts[domain].account)
            continue;
        const struct flaw *gap = meter_read(&tag->posts[domain].meter, event, &amount);
        account_credit(tag->posts[domain].account, event, amount, gap);
        any_gap = any_gap ?: gap;
        tagged += amount;
    }
    account_credit(tags->who->other, event, whole - MIN(whole, tagged), any_gap);
    post->deficit[event] = any_gap ? 0 : tagged - MIN(whole, tagged);
}

static void read_config(struct tags *tags)
{
    tags->config_read_ns = dramstat_now();
    tags->redefined = 0;
    EACH_EVENT (event, tags->resctrl.events)
        tags->redefined |= (unsigned)resctrl_is_redefined(&tags->resctrl, event) << event;
    tags->some_lack_counters = false;
    EACH_GROUP (group, tags)
        if (!group->change && resctrl_lacks_counters(&tags->resctrl, group->path))
            tags->some_lack_counters = true;
}

/* What the counters' values do not give away. */
static void flag_unseen(struct tags *tags)
{
    static const struct flaw too_many = {
        DRAMSTAT_ESTIMATED, "resctrl has more groups than this CPU is sure to keep counters for"};
    static const struct flaw is_redefined = {
        DRAMSTAT_UNAVAILABLE,
        "this counter is set to count other kinds of traffic; see /" RESCTRL_FOLDER "/info/L3_MON"};
    static const struct flaw is_left_out = {
        DRAMSTAT_ESTIMATED, "a resctrl group has no counter assigned, and its traffic is left out"};
    struct who *who = tags->who;
    bool is_crowded = tags->resctrl.skips_idle && tags->groups.count > who->quirks->sure_rmids;

    if (dramstat_now() - tags->config_read_ns > SECOND / 2)
        read_config(tags);
    if (tags->some_lack_counters)
        account_flag(who->other, &is_left_out);
    ARRAY_EACH (account, &who->accounts) {
        if ((*account)->doubts->is_retired)
            continue;
        if (is_crowded && (*account)->scope.cpu == DRAMSTAT_NONE)
            account_flag(*account, &too_many);
        EACH_EVENT (event, tags->redefined)
            account_credit(*account, event, 0, &is_redefined);
    }
}

void tags_update(struct tags *tags)
{
    static const struct flaw not_surveyed = {DRAMSTAT_NOT_COUNTED,
                                             "another program's resctrl group could not be read"};
    struct who *who = tags->who;

    EACH_GROUP (control, tags) {
        for (size_t i = 0; !control->control && i < tags->resctrl.domains.count; i++)
            EACH_EVENT (event, who->events)
                count(tags, control, i, event);
        control->lost_a_tag = false;
    }
    flag_unseen(tags);
    if (tags_fingerprint(tags) != tags->fingerprint && tags_survey(tags, NULL) < 0) {
        account_flag(who->other, &not_surveyed);
        account_flag(who->everyone, &not_surveyed);
    }
}

int tags_report_held(const struct tags *tags, const char *what, const char *holder, bool is_fatal,
                     struct dramstat_error *error)
{
    struct dramstat_error cause;

    if (strncmp(holder, PREFIX, strlen(PREFIX)) == 0) {
        error_set(&cause, EBUSY, "%s is held by another dramstat (process %ld)", what,
                  strtol(holder + strlen(PREFIX), NULL, 10));
        error_remedy(&cause, "wait for it, or end it");
    } else {
        error_set(&cause, EBUSY, "%s is held by another program's resctrl group, %s", what, holder);
        error_remedy(&cause, "read that group's mon_data, or remove the group if it is not in use");
    }
    if (!is_fatal)
        machine_log(tags->who->machine, DRAMSTAT_NOTICE, "%s", cause.message);
    else if (error)
        *error = cause;
    return is_fatal ? -EBUSY : 0;
}
