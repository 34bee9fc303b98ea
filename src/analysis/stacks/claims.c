#include "analysis/stacks/claims.h"

#include <string.h>

void claims_init(struct claims *claims, const struct profile *profile, struct places *places)
{
    *claims = (struct claims){.profile = profile, .places = places};
    if (!places_have_scripts(places))
        return;
    claims->by_stack = g_new0(struct claim, profile->stacks->len);
    claims->by_stack[0].known = true;
    claims->pending = g_array_new(FALSE, FALSE, sizeof(struct stack_id));
}

void claims_deinit(struct claims *claims)
{
    g_clear_pointer(&claims->by_stack, g_free);
    g_clear_pointer(&claims->pending, g_array_unref);
}

static void offer_via(struct claim *claim, enum via_kind kind, const char *name)
{
    if (kind <= claim->via_kind)
        return;
    claim->via_kind = kind;
    claim->via = name;
}

static void take_head(struct claim *claim, enum rank rank, struct position at,
                      const struct step *step)
{
    *claim = (struct claim){at, .rank = rank, .scripted = claim->scripted,
                            .head_is_script = owner_is_script(step->owner)};
}

/* An import is named by the first module that it runs. */
static void name_import(struct claims *claims, struct claim *claim, const struct step *step)
{
    if (claim->via_kind != VIA_SOME_IMPORT || !step->package ||
        (step->owner != OWNER_EXTENSION && !g_str_has_suffix(step->place->name, "<module>")))
        return;
    g_autofree char *name = g_strconcat("import ", step->package, NULL);
    offer_via(claim, VIA_SCRIPT, places_named(claims->places, name)->name);
}

static void enter_import(struct claims *claims, struct claim *claim)
{
    if (claim->importing)
        return;
    claim->importing = true;
    if (claim->rank < RANK_USER)
        claim->via_kind = VIA_NONE;
    offer_via(claim, VIA_SOME_IMPORT, places_named(claims->places, "import")->name);
}

static void enter_library(struct claims *claims, struct claim *claim, struct position at,
                          const struct step *step)
{
    enum rank rank = step->owner == OWNER_PACKAGE ? RANK_PACKAGE : RANK_STANDARD;
    if (claim->importing)
        name_import(claims, claim, step);
    else if (rank >= claim->rank)
        take_head(claim, rank, at, step);
    else
        offer_via(claim, VIA_SCRIPT, step->place->name);
}

/* A string is the program itself unless a file of the user's, a package or an import ran it. */
static bool string_is_users(const struct claims *claims, const struct claim *claim,
                            const struct step *step)
{
    if (claim->importing || claim->rank == RANK_PACKAGE)
        return false;
    if (claim->rank < RANK_USER || !claim->head_is_script)
        return true;
    struct frame_id head = profile_stack(claims->profile, claim->head.stack)->frame;
    return places_of_frame(claims->places, head)->at[claim->head.step].place->file ==
           step->place->file;
}

static void enter_native(const struct claims *claims, struct claim *claim, struct position at,
                         const struct step *step)
{
    bool is_own = step->role == ROLE_OWN && step->owner <= OWNER_USER_NATIVE;
    /* A script's author did not call the interpreter's functions, or libc's. */
    bool was_called =
        claim->head_is_script
            ? is_own && !profile_module(claims->profile, step->place->module)->interpreter
            : is_own || claim->rank;
    if (is_own && step->owner == OWNER_USER_NATIVE)
        take_head(claim, RANK_USER, at, step);
    else if (is_own && !claim->scripted && claim->rank <= RANK_HOST)
        take_head(claim, RANK_HOST, at, step);
    else if (was_called && !step->place->nameless)
        offer_via(claim, VIA_NATIVE, step->place->name);
}

static void enter(struct claims *claims, struct claim *claim, struct position at,
                  const struct step *step)
{
    if (step->chosen_wrapper && claim->rank) {
        offer_via(claim, VIA_FINAL, step->place->name);
        return;
    }
    claim->scripted |= step->owner >= OWNER_EXTENSION;
    switch (step->owner) {
    case OWNER_INTERPRETER_MAIN:
        *claim = (struct claim){.scripted = true, .starting = true};
        break;
    case OWNER_INTERPRETER_START:
        claim->starting = true;
        offer_via(claim, VIA_FINAL, step->place->name);
        break;
    case OWNER_INTERPRETER_END:
        claim->ending = true;
        enter_native(claims, claim, at, step);
        break;
    case OWNER_EXTENSION:
        name_import(claims, claim, step);
        offer_via(claim, VIA_NATIVE, step->package);
        break;
    case OWNER_IMPORT:
        enter_import(claims, claim);
        break;
    case OWNER_STANDARD:
    case OWNER_PACKAGE:
        enter_library(claims, claim, at, step);
        break;
    case OWNER_STRING:
    case OWNER_USER:
        if (step->owner == OWNER_USER || string_is_users(claims, claim, step))
            take_head(claim, RANK_USER, at, step);
        break;
    case OWNER_GLUE:
    case OWNER_MACHINE:
        break;
    default:
        enter_native(claims, claim, at, step);
    }
}

static const struct claim *claim_of(struct claims *claims, struct stack_id stack)
{
    for (; !claims->by_stack[stack.index].known;
         stack = profile_stack(claims->profile, stack)->caller)
        g_array_append_val(claims->pending, stack);
    struct claim claim = claims->by_stack[stack.index];
    for (uint32_t i = claims->pending->len; i-- > 0;) {
        stack = g_array_index(claims->pending, struct stack_id, i);
        const struct steps *steps =
            places_of_frame(claims->places, profile_stack(claims->profile, stack)->frame);
        for (uint32_t step = steps->count; step-- > 0 && claim.via_kind != VIA_FINAL;)
            enter(claims, &claim, (struct position){stack, step}, &steps->at[step]);
        claim.known = true;
        claims->by_stack[stack.index] = claim;
    }
    g_array_set_size(claims->pending, 0);
    return &claims->by_stack[stack.index];
}

const struct claim *claims_find(struct claims *claims, struct stack_id stack)
{
    const struct claim *claim = claims->by_stack ? claim_of(claims, stack) : NULL;
    return claim && claim->scripted ? claim : NULL;
}

struct stack_id claims_caller(struct claims *claims, struct stack_id stack)
{
    struct stack_id caller = profile_stack(claims->profile, stack)->caller;
    const struct claim *own = claims_find(claims, stack);
    if (!own)
        return caller;
    const struct claim *outer = claim_of(claims, caller);
    return outer->rank == own->rank ? outer->head.stack : (struct stack_id){0};
}
