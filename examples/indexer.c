/* A small search engine, as something to profile: indexer FILE-OR-FOLDER...
 *
 * It indexes the words of some text files, then serves searches for them. It has three faults for
 * heapledger to show: a cache that never evicts, a leak on an error path, and a short-lived copy
 * of every word that it reads.
 */
#include <ctype.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 4096, SEARCHES = 60000, HITS_PER_PAGE = 5, MIN_TERM_LENGTH = 3 };

struct document {
    char *path, *text;
    struct document *next;
};

struct posting {
    const struct document *document;
    const char *line;
};

struct term {
    char *word;
    struct posting *postings;
    size_t count, capacity;
    struct term *next;
};

struct query {
    char *word;
    unsigned session;
};

struct response {
    char *key, *page;
    struct response *next;
};

static struct document *documents;
static struct term *terms[BUCKETS];
static struct response *response_cache[BUCKETS];

static void *xrealloc(void *block, size_t size)
{
    block = realloc(block, size);
    if (!block)
        abort();
    return block;
}

static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static char *xstrndup(const char *text, size_t length)
{
    char *copy = memcpy(xmalloc(length + 1), text, length);
    copy[length] = '\0';
    return copy;
}

static char *xstrdup(const char *text)
{
    return xstrndup(text, strlen(text));
}

static unsigned bucket_of(const char *text)
{
    unsigned hash = 0;
    for (; *text; text++)
        hash = hash * 31 + (unsigned char)*text;
    return hash % BUCKETS;
}

static struct term *find_term(const char *word)
{
    struct term *term = terms[bucket_of(word)];
    while (term && strcmp(term->word, word) != 0)
        term = term->next;
    return term;
}

static struct term *add_term(const char *word)
{
    struct term **bucket = &terms[bucket_of(word)];
    struct term *term = xmalloc(sizeof *term);
    *term = (struct term){.word = xstrdup(word), .next = *bucket};
    return *bucket = term;
}

static void add_posting(struct term *term, struct posting posting)
{
    if (term->count == term->capacity) {
        term->capacity = term->capacity ? 2 * term->capacity : 4;
        term->postings = xrealloc(term->postings, term->capacity * sizeof posting);
    }
    term->postings[term->count++] = posting;
}

static void index_word(const char *start, size_t length, struct posting posting)
{
    char *word = xstrndup(start, length); /* The short-lived copy. */
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    struct term *term = find_term(word);
    add_posting(term ? term : add_term(word), posting);
    free(word);
}

static void index_document(const struct document *document)
{
    struct posting posting = {document, document->text};
    for (const char *next = document->text; *next;) {
        size_t length = 0;
        while (isalpha((unsigned char)next[length]))
            length++;
        if (length)
            index_word(next, length, posting);
        else if (*next == '\n')
            posting.line = next + 1;
        next += length ? length : 1;
    }
}

static char *read_file(const char *path, size_t size)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    char *text = xmalloc(size + 1);
    text[fread(text, 1, size, file)] = '\0';
    fclose(file);
    return text;
}

static int index_file(const char *path, const struct stat *status, int type)
{
    char *text =
        type == FTW_F && S_ISREG(status->st_mode) ? read_file(path, status->st_size) : NULL;
    if (text) {
        struct document *document = xmalloc(sizeof *document);
        *document = (struct document){xstrdup(path), text, documents};
        documents = document;
        index_document(document);
    }
    return 0;
}

static struct query *parse_query(const char *word, unsigned session)
{
    struct query *query = xmalloc(sizeof *query);
    *query = (struct query){xstrdup(word), session};
    return query;
}

static char *render_page(const struct term *term)
{
    char page[1024] = "";
    for (size_t i = 0; term && i < term->count && i < HITS_PER_PAGE; i++) {
        const struct posting *hit = &term->postings[i];
        size_t used = strlen(page);
        snprintf(page + used, sizeof page - used, "%s: %.*s\n", hit->document->path,
                 (int)strcspn(hit->line, "\n"), hit->line);
    }
    return xstrdup(page);
}

/* The session is part of the key, so entries pile up and are hardly ever used again. */
static const char *cached_page(const struct query *query)
{
    char key[128];
    snprintf(key, sizeof key, "%u:%s", query->session, query->word);
    struct response **bucket = &response_cache[bucket_of(key)];
    for (struct response *response = *bucket; response; response = response->next)
        if (strcmp(response->key, key) == 0)
            return response->page;
    struct response *response = xmalloc(sizeof *response);
    *response = (struct response){xstrdup(key), render_page(find_term(query->word)), *bucket};
    *bucket = response;
    return response->page;
}

/* Returns the size of the answer. */
static size_t serve_search(const char *word, unsigned session)
{
    struct query *query = parse_query(word, session);
    if (strlen(query->word) < MIN_TERM_LENGTH)
        return 0; /* The leak. */
    size_t size = strlen(cached_page(query));
    free(query->word);
    free(query);
    return size;
}

/* Each session looks for every term in turn. */
static size_t serve_searches(void)
{
    size_t served_bytes = 0;
    unsigned searches = 0;
    for (unsigned turn = 0; searches < SEARCHES && turn < SEARCHES * BUCKETS; turn++)
        for (struct term *term = terms[turn % BUCKETS]; term; term = term->next, searches++)
            served_bytes += serve_search(term->word, turn / BUCKETS);
    return served_bytes;
}

static void free_index(void)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        while (terms[i]) {
            struct term *term = terms[i];
            terms[i] = term->next;
            free(term->word);
            free(term->postings);
            free(term);
        }
    }
    while (documents) {
        struct document *document = documents;
        documents = document->next;
        free(document->path);
        free(document->text);
        free(document);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: indexer FILE-OR-FOLDER...\n");
        return 2;
    }
    for (int i = 1; i < argc; i++) {
        if (ftw(argv[i], index_file, 16) != 0) {
            perror(argv[i]);
            return 1;
        }
    }
    printf("indexer: served %zu bytes of search results\n", serve_searches());
    free_index();
    return 0;
}
