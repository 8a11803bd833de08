/* The process's worker threads. They start when first needed, sleep when idle and never end.
 *
 * Work is offered to them, and an offer that none has accepted can be withdrawn. They share no
 * lock, so a worker that the system has set aside holds up nothing but its own work, and a forked
 * child simply starts new ones. */
#ifndef MERCER_BASE_WORKERS_H
#define MERCER_BASE_WORKERS_H

#include <semaphore.h>
#include <stdbool.h>

typedef struct offer {
    void (*function)(void *);
    void *argument;
    int count; /* of the workers that got it */
    int end;   /* they all lie before this place in the table of workers */
    sem_t finished;
} offer;

/* Offers one call of function(argument) each to `count` idle workers, or to fewer if the system
 * will start no more threads. */
void offer_make(offer *work, int count, void (*function)(void *), void *argument);

/* Takes it back from the workers that have not begun. Returns how many have. */
int offer_withdraw(offer *work);

/* Each waits up to some seconds for one more of those to finish, and says whether one did. */
bool offer_spin(offer *work, double seconds);
bool offer_sleep(offer *work, double seconds);

/* Ends an offer, once all have finished. */
void offer_close(offer *work);

#endif
