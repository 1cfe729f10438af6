/* A journal's file, between the journal's own parts. Its owner holds an exclusive flock on it, so
 * whoever gets a shared one knows that the owner is dead. */
#ifndef LEDGER_H
#define LEDGER_H

#include "journal.h"
#include <stdatomic.h>

enum { LEDGER_VERSION = 1, SLOT_SIZE = 512, MOST_CHANGES = 32767, BOOT_ID_SIZE = 40 };

enum change_kind { CLAIM = 1, FOLDER, REGISTER };

struct change {
    _Atomic uint32_t is_live; /* set last, so a kill never leaves half a record */
    uint32_t kind, width, access;
    uint64_t offset, mask, old;
    _Atomic uint64_t written, about_to_write;
    char path[SLOT_SIZE - 56]; /* of a claim: what it is for */
};

/* Mapped, so that recording costs no system call. */
struct ledger {
    _Atomic uint32_t version;
    int32_t pid;
    char boot_id[SLOT_SIZE - 8]; /* a container's /run may outlive a boot */
    struct change changes[MOST_CHANGES];
};

_Static_assert(sizeof(struct ledger) == (size_t)SLOT_SIZE * (MOST_CHANGES + 1), "whole slots");

/* Each returns how many changes to the machine it undid. */
int change_undo(const struct dramstat_machine *machine, struct change *change,
                struct dramstat_error *error);
/* Goes on after a failure, and then returns it. */
int ledger_undo(const struct dramstat_machine *machine, struct ledger *ledger, size_t count,
                struct dramstat_error *error);

/* Opens JOURNAL_FOLDER and takes its lock, under which journals are made, searched and repaired. */
int ledgers_lock(const struct dramstat_machine *machine, struct dramstat_error *error);
/* Undoes and removes those of the dead. */
int ledgers_repair(const struct dramstat_machine *machine, int folder,
                   struct dramstat_error *error);
/* -EBUSY if a living one has this claim. */
int ledgers_check_claim(int folder, const char *what, struct dramstat_error *error);
void read_boot_id(const struct dramstat_machine *machine, char id[BOOT_ID_SIZE]);

/* `ledger` is a descriptor of the file that does not hold its lock. */
int watcher_start(const struct dramstat_machine *machine, int ledger, struct dramstat_error *error);

#endif
