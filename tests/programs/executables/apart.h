/* Keeps a function as it is written: not inlined, cloned or given other arguments. */
#ifndef APART_H
#define APART_H

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#endif
