"""--allocator: functions that the user names are shown as a pool."""
import json

from support import recorder_harness

SLOTS = "pool_get(size),pool_put(block),pool_zeroed(count,size),pool_resize(block,size)"
ARENAS = "arena_take(pool,size),arena_node(pool)=24,arena_reset(pool),arena_drop(block)"
AWKWARD = "awkward_get({},_,_,_,_,_,_,_,_,{},size),awkward_put(block)"
FIGURES = "allocations", "allocated", "live"


class PoolTest(recorder_harness.TestCase):
    def program(self, *flags, source="pools.c"):
        return self.build(f"../executables/{source}", *flags)

    def named(self, allocators, *command, flags=(), **options):
        words = [word for allocator in allocators for word in ("--allocator", allocator)]
        return self.record(*command, flags=(*words, *flags), **options)

    def pooled(self, recording):
        self.assert_complete(recording.whole)
        pools = recording.whole["pools"]
        return {figure: sum(pool[figure] for pool in pools) for figure in FIGURES}

    def assert_tally(self, allocator, *command, **options):
        recording = self.named([allocator], *command, **options)
        self.assertEqual(self.pooled(recording), json.loads(recording.result.stdout))
        return recording


class Transparency(PoolTest):
    """The tests of AArch64 run these too."""

    def test_no_register_changes_around_a_pools_functions(self):
        program = self.program("-DMAKE=get", "-DDROP=put", source="registers.c")
        recording = self.named(["get(size),put(block)"], program)
        self.assertEqual(self.pooled(recording),
                         {"allocations": 350, "allocated": 5600, "live": 800})
        self.assertEqual(recording.under("main;descend;call;call_filled", "live", "--pools"), 16)

    def test_no_register_changes_around_an_own_malloc(self):
        for flags in (), ("--events",):
            recording = self.trace(self.program(source="registers.c"), flags=flags)
            self.assert_sums(recording, {"call_filled": 800,
                                         "main;descend;call;call_filled": 16})

    def test_arguments_and_results_of_any_kind_pass(self):
        self.assert_tally(AWKWARD.format("_", "_"), self.program(), "awkward")
        self.assert_tally("wide_get(size),wide_put(block)", self.program(), "wide")
        self.assert_tally(AWKWARD.format("double", "float"), self.program("-g0"), "awkward")

    def test_nothing_is_read_above_a_coroutines_stack(self):
        self.assert_tally(ARENAS, self.program("-g0"), "coroutine")

    def test_a_resize_that_jumps_out_keeps_its_block(self):
        self.assert_tally(SLOTS, self.program(), "jumps")

    def test_methods_are_of_their_objects_and_may_throw(self):
        recording = self.named(["Pool::get(count)=4, app::Pool<int>::put(block), Pool::clear()"],
                               self.program(source="pools.cpp"))
        self.assertEqual(self.pooled(recording), {"allocations": 3, "allocated": 96, "live": 12})


class Pools(PoolTest):
    def test_functions_that_call_one_another_count_once_on_any_thread(self):
        recording = self.assert_tally(SLOTS, self.program(), "threads")
        tally = json.loads(recording.result.stdout)
        self.assertEqual({stack[-1] for stack, _ in recording.folded("allocations", "--pools")},
                         {"churn"})
        self.assertEqual(recording.under("churn", "live", "--pools"), tally["live"])
        self.assertEqual(recording.sum("churn;*;pool_get"), 256 * 4096)

    def test_each_arena_is_freed_apart_and_pools_have_names(self):
        typed = " Syntax tree : " + ARENAS.replace(",", " , ").replace("(pool", "(Pool")
        recording = self.named([typed, SLOTS], self.program(), "arenas", "jumps")
        self.assertEqual(self.pooled(recording), json.loads(recording.result.stdout))
        self.assertEqual({pool["name"]: pool["live"] for pool in recording.whole["pools"]},
                         {"Syntax tree": 124, "pool_get": 30})

    def test_a_library_that_a_descendant_loads_is_hooked_before_its_constructor(self):
        plugin = self.program("-DLIBRARY", "-shared", "-fPIC")
        self.assert_tally("plugin_get(size),plugin_put(block)", "sh", "-c", '"$0" plugin; true',
                          self.program(), env={"PLUGIN": str(plugin)})

    def test_without_debug_information_the_user_says_what_is_a_method(self):
        program = self.program("-g0", source="pools.cpp")
        self.assert_partial(self.named(["app::take(size)"], program).whole, "is a method")
        recording = self.named(["static app::take(size)", "Pool::get(this,count)=4"], program)
        self.assertEqual(self.pooled(recording)["allocated"], 596)

    def test_an_address_does_not_pass_for_a_size(self):
        report = self.named(["arena_take(size)"], self.program("-g0", "-no-pie"), "arenas").whole
        self.assert_partial(report, "order of the arguments")

    def test_what_cannot_be_hooked_is_named_and_makes_the_recording_partial(self):
        in_c = {"pool_gte(size)": "names pool_gte, but no program or library",
                "merged_get(size)": "merged_get is inlined into merged",
                "arena_node(pool)=24,ignore(block)": "ignore is empty",
                "arena_take(size)": "argument 1 of arena_take has the wrong type",
                "pool_put(block)=8": "pool_put returns no pointer",
                "pool_get(_,size)": "more arguments than its 1"}
        for program, reasons in ((self.program(), in_c),
                                 (self.program(source="pools.cpp"),
                                  {"app::either(size)": "ambiguous; .* _ZN3app6eitherEm"})):
            report = self.named(reasons, program, "merged", "arenas").whole
            for reason in reasons.values():
                self.assert_partial(report, reason)
            self.assertFalse(report.get("pools"))

    def test_a_mistake_is_refused_before_the_program_runs(self):
        for text, complaint in {"": "needs functions",
                                "get,put": "get needs its arguments in parentheses",
                                "get(size": "get needs its arguments",
                                "get(sise)": "an argument 'sise'",
                                "get(size,size)": "size twice",
                                "get(count)": "a count but no size",
                                "get(size)=8": "choose one",
                                "get()=lots": "lots",
                                "put(block)": "none of the functions",
                                "get(size),get(count,size)": "get is named twice",
                                "get(pool,size),reset()": "reset frees a whole pool",
                                "void *get(size)": "without its type",
                                "(size)": "name is missing"}.items():
            result = self.heapledger("run", "--allocator", text, "echo", "ran", status=125)
            self.assertIn(complaint, result.stderr)
            self.assertEqual(result.stdout, "")
