/* Each CPU gets an RMID by a write to its register. Those without one count under RMID 0. */
#include "sources/msr.h"
#include "sources/resctrl.h"
#include "who.h"
#include <sched.h>

/* An L3 cache; or with sub-NUMA clustering, one node's part of it. */
struct domain {
    int cache, node;
    unsigned nodes, first_rmid; /* where its counters begin */
    bool shares_rmids;          /* a CPU's RMID is counted from first_rmid */
    unsigned seats;
    bool has_untagged; /* CPUs that were not asked for */
    struct msr_counter rest;
    size_t reader; /* the seat through which it is read, so that the others are left in peace */
};

struct seat {
    struct msr msr;
    size_t domain;
    struct account *account; /* NULL: it is not to be tagged */
    struct msr_counter counter;
    unsigned rmid;
    struct change *tag;
    bool is_offline;
};

struct board {
    ARRAY(struct seat) seats; /* in the order of the machine's CPUs */
    ARRAY(struct domain) domains;
    struct who *who;
    struct mbm_limits limits;
    int64_t updated_ns, mount_checked_ns;
    bool shares_registers;
};

static int tag(struct board *board, struct seat *seat, uint64_t association,
               struct dramstat_error *error)
{
    if (!seat->tag)
        TRY(msr_record(&seat->msr, board->who->journal, MSR_ASSOCIATION, RMID_MASK, &seat->tag,
                       error));
    return msr_write(&seat->msr, seat->tag, MSR_ASSOCIATION,
                     (association & ~RMID_MASK) | seat->rmid, error);
}

static void check_tag(struct board *board, struct seat *seat)
{
    bool was_offline = seat->is_offline;
    uint64_t association;

    seat->is_offline = msr_read(&seat->msr, MSR_ASSOCIATION, &association) < 0;
    if (seat->is_offline || (association & RMID_MASK) == seat->rmid)
        return;
    /* An RMID that another program has put there stays. */
    bool is_mended = !(association & RMID_MASK) && !board->shares_registers &&
                     tag(board, seat, association, NULL) == 0;
    account_flag(seat->account, was_offline && is_mended ? &cpu_came_online : &cpu_was_reset);
    /* Its traffic went to RMID 0, which is not read where every CPU should have a tag. */
    if (!board->domains.items[seat->domain].has_untagged)
        account_flag(board->who->everyone, &cpu_was_reset);
}

/* Each access to another CPU's register interrupts that CPU, and waits for it. */
static void prefer_own_cpu(struct board *board)
{
    const struct dramstat_machine *machine = board->who->machine;
    const struct dramstat_cpu *own = machine_cpu(machine, sched_getcpu());

    if (own) {
        size_t seat = own - machine->cpus.items;

        board->domains.items[board->seats.items[seat].domain].reader = seat;
    }
}

/* NULL if the whole domain is offline. */
static const struct msr *reader_of(struct board *board, struct domain *domain)
{
    size_t index = domain - board->domains.items;

    for (size_t tried = 0; tried < board->seats.count; tried++) {
        struct seat *seat = &board->seats.items[domain->reader];
        uint64_t ignored;

        if (seat->domain == index &&
            (seat->account ? !seat->is_offline
                           : msr_read(&seat->msr, MSR_ASSOCIATION, &ignored) == 0) &&
            msr_prepare_reader(&seat->msr, board->who->journal, NULL) == 0)
            return &seat->msr;
        domain->reader = (domain->reader + 1) % board->seats.count;
    }
    return NULL;
}

static void count(const struct msr *reader, struct msr_counter *counter, struct account *account)
{
    static const struct flaw was_offline = {DRAMSTAT_NOT_COUNTED,
                                            "all CPUs of its cache were offline"};

    EACH_EVENT (event, account->who->events) {
        const struct flaw *gap = &was_offline;
        uint64_t amount = 0;

        if (reader)
            gap = msr_count(reader, counter, event, &amount);
        else if (counter->gaps[event] == gap)
            gap = NULL;
        else
            counter->gaps[event] = gap;
        account_credit(account, event, amount, gap);
    }
}

static void count_domain(struct board *board, struct domain *domain)
{
    static const struct flaw no_rmid_zero = {
        DRAMSTAT_UNAVAILABLE, "with sub-NUMA clustering, this kernel leaves some untagged CPUs "
                              "uncounted"};
    const struct msr *reader = reader_of(board, domain);
    struct who *who = board->who;

    ARRAY_EACH (seat, &board->seats)
        if (seat->account && &board->domains.items[seat->domain] == domain)
            count(reader, &seat->counter, seat->account);
    if (domain->has_untagged && domain->first_rmid && !domain->shares_rmids) {
        account_flag(who->other, &no_rmid_zero);
        account_flag(who->everyone, &no_rmid_zero);
    } else if (domain->has_untagged) {
        count(reader, &domain->rest, who->other);
    }
}

static void flag_all(const struct board *board, const struct flaw *flaw)
{
    ARRAY_EACH (account, &board->who->accounts)
        account_flag(*account, flaw);
}

static void update(void *context)
{
    enum { MOST_BYTES_PER_NS = 250 }; /* of one RMID in one cache */
    static const struct flaw may_have_wrapped = {DRAMSTAT_INVALID,
                                                 "it was not read in time, and may have wrapped"},
                             is_shared = {DRAMSTAT_INVALID,
                                          "resctrl was mounted, and uses the same registers"};
    struct board *board = context;
    double span = (double)(UINT64_C(1) << board->limits.width) * board->limits.scale;
    int64_t now = dramstat_now();

    if (board->shares_registers)
        flag_all(board, &is_shared);
    if (now - board->mount_checked_ns > SECOND / 2) {
        board->mount_checked_ns = now;
        board->shares_registers = resctrl_is_mounted(board->who->machine);
    }
    ARRAY_EACH (seat, &board->seats)
        if (seat->account)
            check_tag(board, seat);
    /* A selection of ours could come between the kernel's and its read. */
    if (board->shares_registers) {
        flag_all(board, &is_shared);
        return;
    }
    prefer_own_cpu(board);
    ARRAY_EACH (domain, &board->domains)
        count_domain(board, domain);
    if ((double)(now - board->updated_ns) * MOST_BYTES_PER_NS > span)
        flag_all(board, &may_have_wrapped);
    board->updated_ns = now;
}

static void release(void *context)
{
    struct board *board = context;

    ARRAY_EACH (seat, &board->seats)
        msr_close(&seat->msr);
    free(board->seats.items);
    free(board->domains.items);
    free(board);
}

static int find_domain(struct board *board, struct seat *seat, struct dramstat_error *error)
{
    const struct dramstat_machine *machine = board->who->machine;
    AUTO_FREE struct ids nodes = {0};
    int cpu = seat->msr.cpu;
    uint64_t is_unshared = 0;

    TRY(l3_split(machine, cpu, &nodes, error));
    struct domain found = {
        .cache = l3_of(machine, cpu),
        .node = MAX(ids_find(&nodes, machine_cpu(machine, cpu)->node), 0),
        .nodes = MAX(nodes.count, 1),
    };
    if (found.cache == DRAMSTAT_NONE)
        return fail(error, ENODEV, "the kernel does not say which L3 cache CPU %d has", cpu);
    for (seat->domain = 0; seat->domain < board->domains.count; seat->domain++)
        if (board->domains.items[seat->domain].cache == found.cache &&
            board->domains.items[seat->domain].node == found.node)
            return 0;
    found.shares_rmids = nodes.count && msr_read(&seat->msr, MSR_RMID_SHARING, &is_unshared) == 0 &&
                         !(is_unshared & 1);
    found.first_rmid = found.node * (board->limits.rmids / found.nodes);
    found.rest = msr_counter(machine, &board->limits, found.first_rmid, found.nodes);
    return ARRAY_APPEND(&board->domains, found) ? 0 : fail_memory(error);
}

/* The lowest RMIDs, which no erratum touches. */
static int seat_cpus(struct board *board, const struct ids *wanted, unsigned max_rmids,
                     struct dramstat_error *error)
{
    ARRAY_EACH (seat, &board->seats) {
        TRY(find_domain(board, seat, error));
        struct domain *domain = &board->domains.items[seat->domain];

        if (ids_find(wanted, seat->msr.cpu) < 0) {
            domain->has_untagged = true;
            continue;
        }
        unsigned rmid = domain->first_rmid + ++domain->seats;
        seat->rmid = domain->shares_rmids ? domain->seats : rmid;
        seat->counter = msr_counter(board->who->machine, &board->limits, rmid, domain->nodes);
        TRY(account_open_for_cpu(board->who, seat->msr.cpu, &seat->account, error));
    }
    ARRAY_EACH (domain, &board->domains)
        TRY(rmid_allowance((int)(board->limits.rmids / domain->nodes) - 1, max_rmids, domain->seats,
                           error));
    return 0;
}

static int tag_all(struct board *board, struct dramstat_error *error)
{
    ARRAY_EACH (seat, &board->seats) {
        uint64_t association;

        if (!seat->account)
            continue;
        if (msr_read(&seat->msr, MSR_ASSOCIATION, &association) < 0)
            return fail(error, errno, "cannot read the RMID of CPU %d: %m", seat->msr.cpu);
        TRY(tag(board, seat, association, error));
    }
    machine_log(board->who->machine, DRAMSTAT_NOTICE,
                "wrote to MSRs, which marks the kernel as tainted until the next boot");
    return 0;
}

/* Twice, since AMD's first read of an RMID only gives it a counter. Nothing is credited yet. */
static void take_baselines(struct board *board)
{
    board->updated_ns = board->mount_checked_ns = dramstat_now();
    for (int pass = 0; pass < 2; pass++)
        ARRAY_EACH (seat, &board->seats) {
            struct domain *domain = &board->domains.items[seat->domain];
            const struct msr *reader = reader_of(board, domain);
            uint64_t ignored;

            EACH_EVENT (event, reader ? board->who->events & ~(1u << MBM_OCCUPANCY) : 0)
                msr_count(reader, seat->account ? &seat->counter : &domain->rest, event, &ignored);
        }
}

int msr_check_free(const struct dramstat_machine *machine, struct dramstat_error *error)
{
    if (!resctrl_is_mounted(machine))
        return msr_check_unused(machine, RMID_MASK, error);
    error_set(error, EBUSY, "resctrl is mounted, so the kernel uses the same registers");
    error_remedy(error, "leave out --source msr; or, if nobody needs its groups: umount /%s",
                 RESCTRL_FOLDER);
    return -EBUSY;
}

int cpus_by_msr(struct who *who, const struct dramstat_who_options *options,
                struct dramstat_error *error)
{
    AUTO_FREE struct ids wanted = {0};

    TRY(machine_select_cpus(who->machine, options->cpus, &wanted, error));
    who->events = TRY(mbm_events(who->machine, error));
    struct board *board = calloc(1, sizeof *board);
    if (!board)
        return fail_memory(error);
    board->who = who;
    board->limits = mbm_limits(who->machine);
    who->way = (struct way){board, update, .release = release};
    ARRAY_EACH (cpu, &who->machine->cpus) {
        if (!ARRAY_APPEND(&board->seats, (struct seat){0}))
            return fail_memory(error);
        TRY(msr_open(&board->seats.items[board->seats.count - 1].msr, who->machine, cpu->id,
                     error));
    }
    TRY(who_open_journal(who, error));
    TRY(journal_claim(who->journal, MONITORING_REGISTERS, NULL, error));
    TRY(msr_check_free(who->machine, error));
    TRY(who_open_books(who, error));
    TRY(seat_cpus(board, &wanted, options->max_rmids, error));
    TRY(tag_all(board, error));
    take_baselines(board);
    return 0;
}
