/* For memory that BPF programs or other processes change while we look. */
#ifndef BASE_ATOMIC_H
#define BASE_ATOMIC_H

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define INCREASE(variable, amount) __atomic_fetch_add(&(variable), amount, __ATOMIC_SEQ_CST)

#endif
