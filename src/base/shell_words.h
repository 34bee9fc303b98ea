/* Quotes words that a shell would not take as they are. Both results are for g_free(). */
#ifndef BASE_SHELL_WORDS_H
#define BASE_SHELL_WORDS_H

char *shell_word(const char *word);

/* `words` is NULL-terminated. */
char *shell_words_join(char *const *words);

#endif
