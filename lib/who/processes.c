#include "population.h"
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct process {
    int pid, parent;
    ino_t inode; /* of its folder in /proc */
    uint64_t birth;
    int64_t cpu_ns;
    struct subject *subject;
    bool is_resolved;
};

struct table {
    ARRAY_FIELDS(struct process);
};

struct processes {
    struct population population;
    struct table table; /* by pid */
};

/* Returns the kernel's flags for it, or a negative errno. */
static long long read_stat(const struct dramstat_machine *machine, struct process *process)
{
    enum { PARENT = 4, FLAGS = 9, START = 22 };
    unsigned long long fields[START + 1] = {0};
    char text[1024];

    TRY(read_text(machine->root, text, sizeof text, "proc/%d/stat", process->pid));
    /* The name may hold anything; the state follows it. */
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < 4)
        return -ESRCH;
    at += 3;
    for (int field = PARENT; field <= START; field++)
        fields[field] = strtoull(at, &at, 10);
    process->parent = (int)fields[PARENT];
    process->birth = fields[START];
    return (long long)fields[FLAGS];
}

bool task_is_ending(const struct dramstat_machine *machine, int tid)
{
    enum { PF_EXITING = 4 };
    long long flags = read_stat(machine, &(struct process){tid});

    return flags < 0 || flags & PF_EXITING;
}

static int compare_pids(const void *a, const void *b)
{
    return COMPARE(((const struct process *)a)->pid, ((const struct process *)b)->pid);
}

static struct process *find(const struct table *table, int pid)
{
    if (!table->count)
        return NULL;
    return bsearch(&(struct process){pid}, table->items, table->count, sizeof *table->items,
                   compare_pids);
}

/* 0 at the folder's end. */
static int next_number(DIR *folder, ino_t *inode)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)*entry->d_name)) {
            *inode = entry->d_ino;
            return (int)strtol(entry->d_name, NULL, 10);
        }
    return 0;
}

static int list_threads(const struct dramstat_machine *machine, const struct process *process,
                        struct members *members)
{
    char path[32];
    ino_t ignored;

    snprintf(path, sizeof path, "proc/%d/task", process->pid);
    AUTO(folder_close) DIR *folder = folder_open(machine->root, path);
    if (!folder)
        return errno == ENOENT || errno == ESRCH ? 0 : -errno;
    for (int tid; (tid = next_number(folder, &ignored));)
        if (!ARRAY_APPEND(members, (struct member){tid, process->subject}))
            return -ENOMEM;
    return 0;
}

/* Only a new process has its file read: a parent changes only when it ends. One that takes an old
 * pid has a new inode; but so has an old one, once the kernel has dropped it from its cache. */
static int refresh(struct processes *processes)
{
    const struct dramstat_machine *machine = processes->population.machine;
    AUTO(folder_close) DIR *folder = folder_open(machine->root, "proc");
    struct table fresh = {0};
    ino_t inode;

    if (!folder)
        return -errno;
    for (int pid; (pid = next_number(folder, &inode));) {
        const struct process *known = find(&processes->table, pid);
        struct process process = {.pid = pid};
        bool is_same = known && known->inode == inode;

        if (!is_same && read_stat(machine, &process) < 0)
            continue;
        if (is_same || (known && known->birth == process.birth))
            process = *known;
        process.inode = inode;
        if (!ARRAY_APPEND(&fresh, process)) {
            free(fresh.items);
            return -ENOMEM;
        }
    }
    ARRAY_SORT(&fresh, compare_pids);
    free(processes->table.items);
    processes->table = fresh;
    return 0;
}

static struct candidate candidate_of(const struct process *process, int64_t busy_ns)
{
    struct candidate candidate = {DRAMSTAT_WHOLE_SYSTEM, process->birth, busy_ns};

    candidate.scope.pid = process->pid;
    candidate.scope.name = "";
    return candidate;
}

static int identify(struct population *population, const struct dramstat_who_options *options,
                    size_t index, struct candidate *found, struct dramstat_error *error)
{
    struct process process = {options->pids[index] ?: getpid()};
    char status[1024];

    read_text(population->machine->root, status, sizeof status, "proc/%d/status", process.pid);
    if (read_stat(population->machine, &process) < 0)
        return fail(error, ESRCH, "there is no process %d", process.pid);
    long leader = strtol(find_field(status, "Tgid") ?: "0", NULL, 10);
    if (leader && leader != process.pid)
        return fail(error, ESRCH, "%d is a thread; its process is %ld", process.pid, leader);
    *found = candidate_of(&process, 0);
    return 0;
}

static int rank(struct population *population, struct candidates *candidates)
{
    /* All else descends from these two, and would vanish into their rows. */
    enum { INIT = 1, KTHREADD };
    struct processes *processes = (struct processes *)population;

    TRY(refresh(processes));
    ARRAY_EACH (process, &processes->table) {
        /* What clock_getcpuclockid() gives, without its system call. */
        clockid_t clock = (clockid_t)(~(unsigned)process->pid << 3 | 2);
        struct timespec used;

        if (process->pid == INIT || (process->pid == KTHREADD && !process->parent) ||
            clock_gettime(clock, &used) < 0)
            continue;
        int64_t cpu_ns = used.tv_sec * SECOND + used.tv_nsec;
        if (!ARRAY_APPEND(candidates, candidate_of(process, cpu_ns - process->cpu_ns)))
            return -ENOMEM;
        process->cpu_ns = cpu_ns;
    }
    return 0;
}

static struct process *parent_of(const struct table *table, const struct process *child)
{
    struct process *parent = find(table, child->parent);

    return parent && parent->birth <= child->birth ? parent : NULL;
}

/* Gives each process on the way up its nearest ancestor's subject, so none is walked thrice. */
static void resolve(const struct table *table, struct process *process)
{
    struct process *top = process;
    size_t steps = 0;

    while (top && !top->is_resolved && steps++ < table->count)
        top = parent_of(table, top);
    for (; process && !process->is_resolved; process = parent_of(table, process)) {
        process->subject = top && top->is_resolved ? top->subject : NULL;
        process->is_resolved = true;
    }
}

static int list(struct population *population, const struct subjects *subjects, bool is_thorough,
                struct members *members)
{
    struct processes *processes = (struct processes *)population;
    const struct table *table = &processes->table;

    TRY(refresh(processes));
    ARRAY_EACH (process, table)
        process->is_resolved = false;
    ARRAY_EACH (subject, subjects) {
        struct process *process = find(table, (*subject)->account->scope.pid);

        if (process && process->birth == (*subject)->birth) {
            process->subject = *subject;
            process->is_resolved = true;
        }
    }
    ARRAY_EACH (process, table) {
        resolve(table, process);
        if (!process->subject)
            continue;
        if (is_thorough)
            TRY(list_threads(population->machine, process, members));
        else if (!ARRAY_APPEND(members, (struct member){process->pid, process->subject}))
            return -ENOMEM;
    }
    return 0;
}

static void release(struct population *population)
{
    free(((struct processes *)population)->table.items);
    free(population);
}

struct population *processes_open(const struct dramstat_machine *machine)
{
    struct processes *processes = malloc(sizeof *processes);

    if (!processes)
        return NULL;
    *processes = (struct processes){{machine, false, identify, rank, list, release}};
    return &processes->population;
}
