/* --events. Naming a stack can take seconds, so a thread of its own does it. */
#ifndef SESSION_EVENT_PRINTER_H
#define SESSION_EVENT_PRINTER_H

#include "collect/event_text.h"
#include "session/notices.h"

struct event_printer;

struct event_printer *event_printer_start(struct notices *notices, struct cbt_error *error);
/* Prints what is left. NULL is allowed. */
void event_printer_finish(struct event_printer *printer);

void event_printer_add(struct event_printer *printer, const struct finding_event *event);
/* Prints the glitches of BOOKS too, until it finishes. */
void event_printer_listen(struct event_printer *printer, struct books *books);
/* Call it once a second. Says how many were not shown since the last time. WITHHELD is BPF's total.
 */
void event_printer_report_withheld(struct event_printer *printer, uint64_t withheld);

#endif
