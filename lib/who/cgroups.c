/* A cgroup's name is its path below /sys/fs/cgroup, with a leading slash. */
#include "population.h"
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#define MOUNT "/sys/fs/cgroup"

struct usage {
    char *name;
    ino_t inode;
    int64_t own_ns; /* without its descendants' */
};

struct usages {
    ARRAY_FIELDS(struct usage);
};

struct watch {
    int id;
    struct subject *subject;
};

struct watches {
    ARRAY_FIELDS(struct watch);
};

struct cgroups {
    struct population population;
    struct usages usages; /* by inode */
    char path[PATH_MAX];  /* MOUNT and a name: where a walk is */
    /* A task may join, work and end between two listings; inotify at least tells that it did. */
    int notifier;
    struct watches watches; /* of the latest listing, by id */
};

static int failure_to_open(void)
{
    return errno == ENOENT || errno == ENODEV ? 0 : -errno;
}

int members_read(struct members *members, int folder, const char *path, struct subject *subject)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    char text[4096];
    int tid = 0;

    if (fd < 0)
        return failure_to_open();
    for (ssize_t length; (length = read(fd, text, sizeof text)) > 0;)
        for (const char *c = text; c < text + length; c++) {
            if (*c == '\n' && !ARRAY_APPEND(members, (struct member){tid, subject}))
                return -ENOMEM;
            tid = *c == '\n' ? 0 : tid * 10 + (*c - '0');
        }
    return 0;
}

static const char *name_in(const char *path)
{
    return path[strlen(MOUNT)] ? path + strlen(MOUNT) : "/";
}

/* Version 1 has the second. */
static const char *thread_file(int folder)
{
    return file_exists(folder, "cgroup.threads") ? "cgroup.threads" : "tasks";
}

static bool is_below_mount(const char *path)
{
    return strncmp(path, MOUNT, strlen(MOUNT)) == 0 && strchr("/", path[strlen(MOUNT)]);
}

static int identify(struct population *population, const struct dramstat_who_options *options,
                    size_t index, struct candidate *found, struct dramstat_error *error)
{
    struct cgroups *cgroups = (struct cgroups *)population;
    const char *given = options->cgroups[index];
    char path[PATH_MAX];

    if (!given || !*given)
        return fail(error, EINVAL, "a cgroup's path is empty");
    snprintf(path, sizeof path, "%s%s", is_below_mount(given) ? "" : MOUNT "/", given);
    if (!realpath(path, cgroups->path) || !is_below_mount(cgroups->path) ||
        !file_exists(AT_FDCWD, "%s/cgroup.procs", cgroups->path)) {
        error_set(error, ENOENT, "there is no cgroup %s under " MOUNT, given);
        error_remedy(error, "`cat /proc/PID/cgroup` shows a process's");
        return -ENOENT;
    }
    *found = (struct candidate){DRAMSTAT_WHOLE_SYSTEM};
    found->scope.cgroup = name_in(cgroups->path);
    return 0;
}

/* Makes `path`, whose own part has this length, that of the next child. */
static const struct dirent *next_child(DIR *folder, char path[PATH_MAX], size_t length)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0 &&
            snprintf(path + length, PATH_MAX - length, "/%s", entry->d_name) <
                (int)(PATH_MAX - length))
            return entry;
    path[length] = '\0';
    return NULL;
}

/* Returns the CPU time of the cgroup at `path`, with its descendants'. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path is long */
static int64_t walk_usage(char path[PATH_MAX], ino_t inode, struct usages *usages)
{
    AUTO(folder_close) DIR *folder = opendir(path);
    size_t length = strlen(path);
    int64_t below_ns = 0;
    bool has_children = false;
    char text[64];

    if (!folder)
        return failure_to_open();
    for (const struct dirent *child; (child = next_child(folder, path, length));) {
        int64_t child_ns = walk_usage(path, child->d_ino, usages);

        if (child_ns < 0)
            return child_ns;
        below_ns += child_ns;
        has_children = true;
    }
    if (read_text(dirfd(folder), text, sizeof text, "cpu.stat") <= 0 ||
        strncmp(text, "usage_usec ", 11) != 0)
        return 0;
    int64_t used_ns = strtoll(text + 11, NULL, 10) * MICROSECOND;
    /* The top is `other`; and what a parent without tasks seems to use is only skew. */
    if (!inode || (has_children && read_text(dirfd(folder), text, 8, "cgroup.threads") <= 0))
        return used_ns;
    struct usage usage = {strdup(name_in(path)), inode, used_ns - below_ns};
    if (usage.name && ARRAY_APPEND(usages, usage))
        return used_ns;
    free(usage.name);
    return -ENOMEM;
}

static int compare_inodes(const void *a, const void *b)
{
    return COMPARE(((const struct usage *)a)->inode, ((const struct usage *)b)->inode);
}

static void free_usages(struct usages *usages)
{
    ARRAY_EACH (usage, usages)
        free(usage->name);
    free(usages->items);
}

static int rank(struct population *population, struct candidates *candidates)
{
    struct cgroups *cgroups = (struct cgroups *)population;
    AUTO(free_usages) struct usages before = cgroups->usages;
    bool is_hybrid = !file_exists(AT_FDCWD, MOUNT "/cgroup.controllers");

    cgroups->usages = (struct usages){0};
    if (is_hybrid && !file_exists(AT_FDCWD, MOUNT "/unified/cgroup.controllers"))
        return -ENOTSUP;
    snprintf(cgroups->path, PATH_MAX, MOUNT "%s", is_hybrid ? "/unified" : "");
    TRY(walk_usage(cgroups->path, 0, &cgroups->usages));
    ARRAY_SORT(&cgroups->usages, compare_inodes);
    ARRAY_EACH (usage, &cgroups->usages) {
        const struct usage *earlier =
            before.count ? bsearch(usage, before.items, before.count, sizeof *usage, compare_inodes)
                         : NULL;
        struct candidate candidate = {DRAMSTAT_WHOLE_SYSTEM};

        candidate.scope.cgroup = usage->name;
        candidate.busy_ns = usage->own_ns - (earlier ? earlier->own_ns : 0);
        if (!ARRAY_APPEND(candidates, candidate))
            return -ENOMEM;
    }
    return 0;
}

static bool has_own_row(const struct subjects *subjects, const char *path)
{
    ARRAY_EACH (subject, subjects)
        if (strcmp((*subject)->account->cgroup, name_in(path)) == 0)
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int walk_members(struct cgroups *cgroups, const struct subjects *subjects,
                        struct subject *subject, struct members *members)
{
    char *path = cgroups->path;
    AUTO(folder_close) DIR *folder = opendir(path);
    size_t length = strlen(path);

    if (!folder)
        return failure_to_open();
    int watch = inotify_add_watch(cgroups->notifier, path, IN_MODIFY | IN_CREATE);
    if (!ARRAY_APPEND(&cgroups->watches, (struct watch){watch, subject}))
        return -ENOMEM;
    TRY(members_read(members, dirfd(folder), thread_file(dirfd(folder)), subject));
    while (next_child(folder, path, length))
        if (!has_own_row(subjects, path))
            TRY(walk_members(cgroups, subjects, subject, members));
    return 0;
}

static int compare_watches(const void *a, const void *b)
{
    return COMPARE(((const struct watch *)a)->id, ((const struct watch *)b)->id);
}

static const struct watch *find_watch(const struct watches *watches, int id)
{
    return watches->count ? bsearch(&(struct watch){id}, watches->items, watches->count,
                                    sizeof *watches->items, compare_watches)
                          : NULL;
}

static bool may_bring_tasks(const struct inotify_event *event)
{
    return event->len &&
           (event->mask & IN_ISDIR || strcmp(event->name, "cgroup.procs") == 0 ||
            strcmp(event->name, "cgroup.threads") == 0 || strcmp(event->name, "tasks") == 0);
}

static void note_arrivals(struct cgroups *cgroups)
{
    _Alignas(struct inotify_event) char events[4096];
    const struct inotify_event *event;

    for (ssize_t size; (size = read(cgroups->notifier, events, sizeof events)) > 0;)
        for (const char *at = events; at < events + size; at += sizeof *event + event->len) {
            event = (const void *)at;
            const struct watch *watch = find_watch(&cgroups->watches, event->wd);

            if (watch && may_bring_tasks(event))
                watch->subject->was_late = true;
        }
}

static int list(struct population *population, const struct subjects *subjects, bool is_thorough,
                struct members *members)
{
    struct cgroups *cgroups = (struct cgroups *)population;
    AUTO_FREE struct watches before = cgroups->watches;
    int result = 0;

    (void)is_thorough;
    cgroups->watches = (struct watches){0};
    ARRAY_EACH (subject, subjects) {
        const char *name = (*subject)->account->cgroup;

        snprintf(cgroups->path, PATH_MAX, MOUNT "%s", name[1] ? name : "");
        result = result ?: walk_members(cgroups, subjects, *subject, members);
    }
    ARRAY_SORT(&cgroups->watches, compare_watches);
    note_arrivals(cgroups);
    /* A watch outlives its cgroup, and all of root's programs share one limit of them. */
    ARRAY_EACH (watch, &before)
        if (!find_watch(&cgroups->watches, watch->id))
            inotify_rm_watch(cgroups->notifier, watch->id);
    return result;
}

static void release(struct population *population)
{
    struct cgroups *cgroups = (struct cgroups *)population;

    free_usages(&cgroups->usages);
    close_descriptor(&cgroups->notifier);
    free(cgroups->watches.items);
    free(cgroups);
}

struct population *cgroups_open(const struct dramstat_machine *machine)
{
    struct cgroups *cgroups = calloc(1, sizeof *cgroups);

    if (!cgroups)
        return NULL;
    cgroups->population = (struct population){machine, true, identify, rank, list, release};
    cgroups->notifier = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return &cgroups->population;
}
