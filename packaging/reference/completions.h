/* The shells' knowledge of the subcommands and options, on standard output. */
#ifndef REFERENCE_COMPLETIONS_H
#define REFERENCE_COMPLETIONS_H

void print_bash(void);
void print_zsh(void);

#endif
