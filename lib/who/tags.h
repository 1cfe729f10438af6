/* Our monitoring groups in resctrl, and the groups of others around them.
 *
 * A tag is a group of ours. It is made inside the control group that its tasks or CPUs are in
 * already, so they keep their cache allocation. A control group's counters include its monitoring
 * groups', so `other` is the sum of the control groups less the tags. */
#ifndef TAGS_H
#define TAGS_H

#include "sources/resctrl.h"
#include "who.h"
#include <dirent.h>
#include <string.h>

struct post {
    struct meter meter;
    struct account *account;      /* of a tag; NULL: the tag is not used in this domain */
    uint64_t deficit[MBM_EVENTS]; /* of a control group: by how much its tags were read ahead */
};

struct resctrl_group {
    char *path; /* below the mount; "." for the root */
    ino_t inode;
    bool is_seen;
    struct resctrl_group *control; /* NULL for a control group */
    struct post *posts;            /* one for each domain; NULL in others' monitoring groups */

    DIR *children;   /* a control group's mon_groups */
    bool lost_a_tag; /* so its counters are about to fall */

    struct change *change; /* a tag's; NULL if the group is not ours */
    int members;           /* a tag's `tasks` or `cpus_list` */
    void *owner;
    char *cpus;
};

struct tags {
    struct who *who;
    struct resctrl resctrl;
    ARRAY(struct resctrl_group *) groups; /* a control group comes before those inside it */
    DIR *top;
    const char *member_file;
    uint64_t fingerprint;
    unsigned surveys; /* grows whenever others' groups have changed */
    unsigned allowance, taken, made;
    bool is_locked;
    /* What others have set up, as last seen. */
    int64_t config_read_ns;
    unsigned redefined; /* a bit for each event */
    bool some_lack_counters;
};

#define EACH_GROUP(group, tags)                                                                    \
    for (struct resctrl_group **at_ = (tags)->groups.items, *group;                                \
         at_ < (tags)->groups.items + (tags)->groups.count && (group = *at_); at_++)

static inline bool is_foreign(const struct resctrl_group *group)
{
    return !group->change && strcmp(group->path, ".") != 0;
}

/* Of a monitoring group. */
static inline const char *name_of(const struct resctrl_group *group)
{
    return strrchr(group->path, '/') + 1;
}

/* Mounts resctrl if need be, opens the journal and the books, and leaves resctrl locked. */
int tags_open(struct tags *tags, struct who *who, const char *member_file,
              struct dramstat_error *error);
void tags_close(struct tags *tags);
/* Fails unless `needed` RMIDs may be taken. */
int tags_allow(struct tags *tags, unsigned max_rmids, size_t needed, struct dramstat_error *error);

/* resctrl's advisory lock, for changes. While counting, nobody waits for it. */
bool tags_try_lock(struct tags *tags);
void tags_unlock(struct tags *tags);

/* NULL if there is none. */
struct resctrl_group *tags_find(const struct tags *tags, const char *path);
int tag_make(struct tags *tags, struct resctrl_group *control, struct resctrl_group **tag,
             struct dramstat_error *error);
/* From now on, what the tag counts in this domain is that account's. */
int tag_assign(struct tags *tags, struct resctrl_group *tag, size_t domain, struct account *account,
               struct dramstat_error *error);
/* Right after tags_update(), or what it has counted since is lost. */
void tag_remove(struct tags *tags, struct resctrl_group *tag);

/* Credits the accounts; then notices groups that came and went, tags among them. */
void tags_update(struct tags *tags);
/* Says that `what` is held by the group named `holder`: as a notice, or as a failure. */
int tags_report_held(const struct tags *tags, const char *what, const char *holder, bool is_fatal,
                     struct dramstat_error *error);

/* Between the tags' own files. */
int tags_survey(struct tags *tags, struct dramstat_error *error);
uint64_t tags_fingerprint(const struct tags *tags);
/* NULL when memory has run out. */
struct resctrl_group *tags_append(struct tags *tags, const char *path,
                                  struct resctrl_group *control, bool has_posts);
/* Forgets those that are not `is_seen`. */
void tags_prune(struct tags *tags);

#endif
