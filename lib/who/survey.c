/* Which groups resctrl has. Others make and remove theirs at any time. */
#include "tags.h"
#include <stdio.h>
#include <string.h>

static const struct dirent *next_group(DIR *folder, bool is_top)
{
    const struct dirent *entry;

    while ((entry = readdir(folder))) {
        const char *name = entry->d_name;

        if (entry->d_type == DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
            !(is_top &&
              (!strcmp(name, "info") || !strcmp(name, "mon_data") || !strcmp(name, "mon_groups"))))
            return entry;
    }
    rewinddir(folder);
    return NULL;
}

/* The kernel never gives an inode number twice. */
static uint64_t print_of(ino_t inode)
{
    return (uint64_t)inode * inode * inode + 1;
}

uint64_t tags_fingerprint(const struct tags *tags)
{
    const struct dirent *entry;
    uint64_t sum = 0;

    while ((entry = next_group(tags->top, true)))
        sum += print_of(entry->d_ino);
    EACH_GROUP (group, tags) {
        while (group->children && (entry = next_group(group->children, false)))
            sum += print_of(entry->d_ino);
        if (group->change)
            sum -= print_of(group->inode);
    }
    return sum;
}

struct resctrl_group *tags_find(const struct tags *tags, const char *path)
{
    EACH_GROUP (group, tags)
        if (strcmp(group->path, path) == 0)
            return group;
    return NULL;
}

struct resctrl_group *tags_append(struct tags *tags, const char *path,
                                  struct resctrl_group *control, bool has_posts)
{
    size_t posts_size = has_posts ? tags->resctrl.domains.count * sizeof(struct post) : 0;
    struct resctrl_group *group = calloc(1, sizeof *group + posts_size + strlen(path) + 1);

    if (!group || !ARRAY_APPEND(&tags->groups, group)) {
        free(group);
        return NULL;
    }
    group->posts = has_posts ? (struct post *)(group + 1) : NULL;
    group->path = memcpy((char *)(group + 1) + posts_size, path, strlen(path) + 1);
    group->control = control;
    group->members = -1;
    group->is_seen = true;
    return group;
}

void tags_prune(struct tags *tags)
{
    size_t kept = 0;

    EACH_GROUP (group, tags) {
        if (group->is_seen) {
            tags->groups.items[kept++] = group;
            continue;
        }
        for (size_t i = 0; group->posts && i < tags->resctrl.domains.count; i++)
            meter_close(&group->posts[i].meter);
        folder_close(&group->children);
        tags->taken -= group->change != NULL;
        close_descriptor(&group->members);
        free(group->cpus);
        free(group);
    }
    tags->groups.count = kept;
}

static struct resctrl_group *recognise(const struct tags *tags, ino_t inode,
                                       const struct resctrl_group *control)
{
    EACH_GROUP (group, tags)
        if (group->inode == inode && group->control == control) {
            group->is_seen = true;
            return group;
        }
    return NULL;
}

static int add_control(struct tags *tags, const char *path, ino_t inode,
                       struct resctrl_group **added, struct dramstat_error *error)
{
    struct resctrl_group *control = tags_append(tags, path, NULL, true);
    char children[NAME_MAX + 16];

    if (!control)
        return fail_memory(error);
    snprintf(children, sizeof children, "%s/mon_groups", path);
    control->children = folder_open(tags->resctrl.root, children);
    if (!control->children && errno != ENOENT)
        return resctrl_refusal(&tags->resctrl, "list groups", error);
    for (size_t i = 0; i < tags->resctrl.domains.count; i++) {
        struct meter *meter = &control->posts[i].meter;

        TRY(meter_open(meter, &tags->resctrl, control->path, i, tags->who->is_ready, error));
        /* It is new, and all that it has counted belongs to this interval. */
        if (tags->who->is_ready)
            memset(meter->last, 0, sizeof meter->last);
    }
    control->inode = inode;
    *added = control;
    return 0;
}

static int survey_control(struct tags *tags, const char *path, ino_t inode,
                          struct dramstat_error *error)
{
    struct resctrl_group *control = recognise(tags, inode, NULL);
    const struct dirent *entry;
    char text[2 * NAME_MAX + 16];
    int result = 0;

    /* A pseudo-locked group has given its RMID back, and may have no tasks. */
    if (read_text(tags->resctrl.root, text, sizeof text, "%s/mode", path) > 0 && *text == 'p') {
        if (control)
            control->is_seen = false;
        return 0;
    }
    if (!control)
        TRY(add_control(tags, path, inode, &control, error));
    while (control->children && (entry = next_group(control->children, false))) {
        if (recognise(tags, entry->d_ino, control))
            continue;
        snprintf(text, sizeof text, "%s/mon_groups/%s", path, entry->d_name);
        struct resctrl_group *group = tags_append(tags, text, control, false);
        if (group)
            group->inode = entry->d_ino;
        else
            result = fail_memory(error);
    }
    return result;
}

/* A monitoring group that goes takes all it ever counted out of its control group's counters. */
static void account_for_losses(struct tags *tags)
{
    static const struct flaw group_went = {DRAMSTAT_NOT_COUNTED,
                                           "another program removed a resctrl group"};
    bool has_losses = false;

    EACH_GROUP (group, tags) {
        has_losses |= !group->is_seen;
        if (!group->is_seen && group->change)
            journal_undo(tags->who->journal, group->change, NULL);
    }
    if (!has_losses)
        return;
    account_flag(tags->who->other, &group_went);
    account_flag(tags->who->everyone, &group_went);
    tags_prune(tags);
    EACH_GROUP (group, tags)
        for (size_t i = 0; !group->control && i < tags->resctrl.domains.count; i++)
            if (group->posts[i].meter.group)
                meter_rebase(&group->posts[i].meter);
}

int tags_survey(struct tags *tags, struct dramstat_error *error)
{
    const ino_t root_inode = (ino_t)-1;
    const struct dirent *entry;

    if (!tags->top && !(tags->top = folder_open(tags->resctrl.root, ".")))
        return resctrl_refusal(&tags->resctrl, "list groups", error);
    EACH_GROUP (group, tags)
        group->is_seen = false;
    int result = survey_control(tags, ".", root_inode, error);
    while ((entry = next_group(tags->top, true)))
        result = MIN(result, 0) ?: survey_control(tags, entry->d_name, entry->d_ino, error);
    /* Half a survey says nothing about what has gone. */
    EACH_GROUP (group, tags)
        group->is_seen = result < 0 ? group->inode != 0 : group->is_seen;
    account_for_losses(tags);

    tags->surveys++;
    tags->fingerprint = 0;
    EACH_GROUP (group, tags)
        tags->fingerprint += is_foreign(group) ? print_of(group->inode) : 0;
    return result;
}
