/* The `syscalls` section: each finding with its stack, the costliest last. */
#ifndef FORMAT_TEXT_FINDINGS_H
#define FORMAT_TEXT_FINDINGS_H

#include "format/text/page.h"

/* A finding's heading and stack. */
void write_finding(struct page *page, const struct finding *finding);

void write_findings(struct page *page);

#endif
