"""Stacks are whole and right, by the frames that are expected and by backtrace()."""
import re

from support import recorder_harness


class Stacks(recorder_harness.TestCase):
    THREADS = 1000
    BACKTRACE_PASSES_LAZY_BINDING = True

    def play(self, *scenarios, **options):
        return self.trace_and_check(self.build("stacks.c"), *scenarios, **options)

    def other_builds(self):
        return [self.build("stacks.c", *flags, compiler=compiler) for compiler, *flags in (
            ("gcc", "-O0", "-fno-omit-frame-pointer"), ("clang", "-O0", "-fno-omit-frame-pointer"),
            ("gcc", "-fno-omit-frame-pointer", "-no-pie"), ("clang",))]

    def test_a_stack_of_12000_frames_is_whole(self):
        (names, entry), = self.play("deep").stacks
        self.assertEqual((names.count("descend"), entry["live"]), (12000, 10))
        # Some releases of glibc give _start no size, and then it names no address.
        symbols = self.execute("readelf", "-sW", self.build("stacks.c")).stdout
        is_sized = not re.search(r" 0 FUNC .* _start$", symbols, re.M)
        self.assertRegex(names[0], "^_start$" if is_sized else r"^(_start$|stacks\+)")

    def test_a_stack_past_the_limit_keeps_its_innermost_frames(self):
        recording = self.trace(self.build("stacks.c"), "too_deep")
        self.assert_sums(recording, {"too_deep": 30, "descend;keep": 50})
        self.assertEqual(max(names.count("descend") for names, _ in recording.stacks), 16382)

    def test_frames_of_any_shape_and_compiler_are_unwound(self):
        for program in self.build("stacks.c"), *self.other_builds():
            recording = self.trace_and_check(program, "odd_frames", "twins", "sliding_frames")
            self.assert_sums(recording, {
                "main;*;odd_frames;with_alloca;realigned_with_array;realigned;with_array": 10000,
                "twins;left;" + "descend;" * 40 + "keep": 4000,
                "twins;right;" + "descend;" * 40 + "keep": 140,
                "sliding_frames;outer_room;inner_room;keep": 1600,
                "sliding_frames;detour;outer_room;inner_room;keep": 1600})

    def test_stacks_stay_right_when_the_rules_outgrow_their_cache(self):
        self.assert_sums(self.trace(self.build("many_callers.c"), "twice"),
                         {"main;*;twice;call_from_everywhere;callback;keep": 280000})

    def test_stacks_stay_right_while_the_memo_rests_and_after(self):
        self.assert_sums(self.trace(self.build("many_callers.c"), "rare_and_usual"), {
            "rare_and_usual;left;keep": 80000, "rare_and_usual;right;keep": 120000,
            "rare_and_usual;call_from_everywhere;callback;keep": 140000})

    def test_stacks_lead_through_nested_signal_handlers_on_any_stack(self):
        scenarios = "nested_signals", "alternate_stack", "onto_alternate_stack"
        recording = self.play(*scenarios)
        for name in scenarios:
            self.assert_sums(recording, {f"main;*;{name};*;outer_handler;keep": 3000,
                                         f"{name};*;outer_handler;*;inner_handler;keep": 200})

    def test_a_signal_may_interrupt_any_instruction(self):
        self.assert_sums(self.play("faults", "timer"), {
            "main;*;faults;survive_fault;fault_at_entry;*;fault_handler;keep": 90,
            "main;*;timer;*;tick_handler;keep": 100})

    def test_a_coroutines_stack_ends_at_its_start_and_may_be_unmapped(self):
        recording = self.play("coroutines")
        self.assert_sums(recording, {"coroutine_body;descend;descend;keep": 21 * 60,
                                     "run_coroutine;keep": 21 * 10})
        self.assertEqual({names.index("coroutine_body") for names, _ in recording.stacks
                          if "coroutine_body" in names}, {1})

    def test_longjmp_leaves_no_stale_frames(self):
        self.assert_sums(self.play("jumps"), {"jumps;land;descend;descend;descend;keep": 500,
                                              "land;jump_from": 120, "jump_from;descend": 0})

    def test_the_recorder_is_no_cancellation_point(self):
        self.assert_sums(self.play("cancellation"), {
            "be_cancelled;descend;keep": 4000, "be_cancelled;keep": 0, "clean_up;keep": 300})

    def test_two_kilobytes_of_the_smallest_stack_are_enough(self):
        recording = self.trace(self.build("stacks.c", "-Wl,-z,now"), "smallest_stack")
        self.assert_sums(recording, {"use_up_stack;descend;keep": 77})

    def test_thousands_of_threads_are_all_counted(self):
        recording = self.play("many_threads", env={"THREADS": str(self.THREADS)})
        self.assert_sums(recording, {"short_life": 9 * self.THREADS})
        self.assert_sums(recording, {"short_life": 3 * self.THREADS}, "temporary")
        self.assertEqual(recording.whole["processes"][0]["threads"], 1 + 3 * self.THREADS)

    def test_every_round_of_tls_destructors_is_recorded(self):
        self.assert_sums(self.play("tls_destructors"), {
            "key_destructor;keep": 10 * 4 * 11, "key_destructor": 10 * 1044, "set_key": 0})

    def test_exceptions_pass_through_the_hooks(self):
        recording = self.trace_and_check(self.build("operators.cpp"), "exceptions", "new_handlers",
                                         "thread_locals")
        self.assert_sums(recording, {
            "exceptions;thrower;*;guard::~guard;keep": 60, "exceptions;keep": 1000,
            "exceptions": 1060, "new_handlers;*;out_of_memory;keep": 120, "new_handlers": 620,
            "guard::~guard;keep": 80})

    def test_a_resolver_called_by_lazy_binding_has_its_callers(self):
        program = self.build("libraries.c", "-DLINKED", "-Wl,-z,lazy",
                             self.build_library("plugin.c"))
        trace = self.trace_and_check if self.BACKTRACE_PASSES_LAZY_BINDING else self.trace
        self.assert_sums(trace(program, "lazy_binding"),
                         {"main;*;lazy_binding;*;resolver;keep": 21})

    def test_code_without_cfi_is_passed_by_its_frame_pointer(self):
        self.assert_sums(self.trace(self.build("bad_frames.c", "-fno-omit-frame-pointer"),
                                    "missing_cfi"),
                         {"main;*;missing_cfi;without_cfi;callback;keep": 10})

    def test_generated_code_may_hold_anything_in_the_frame_pointer(self):
        self.assert_sums(self.trace(self.build("bad_frames.c"), "generated_code"),
                         {"callback;keep": 200})

    def test_wrong_cfi_spoils_only_the_frames_above_it(self):
        recording = self.trace(self.build("bad_frames.c"), "wrong_cfi")
        self.assert_sums(recording, {f"claims_{claim};callback;keep": 200
                                     for claim in ("frame_pointer", "huge_frame", "no_frame")})
        self.assertLess(max(len(names) for names, _ in recording.stacks), 20)
