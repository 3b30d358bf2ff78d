package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.device.Gpu;
import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Mirror;
import dev.weft.memory.Storage;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import dev.weft.profile.Span;
import dev.weft.profile.Subgraph;
import dev.weft.schedule.GridPlan;
import dev.weft.schedule.Plan;
import dev.weft.target.gpu.Convention;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One call of a model on a GPU, on one thread. Its launches do not wait. It waits when the host needs a value and when it
 * ends, and then first throws for any check of its own that has failed. The host's tensors are copied once for the call.
 */
final class DeviceCall {
    static final String UPLOAD = "copy_to_device";
    static final String DOWNLOAD = "copy_to_host";

    /** A loop that never needs a value waits this often, so that the queue stays short and an interrupt takes effect. */
    private static final int MOST_QUEUED = 4096;

    private static final ThreadLocal<@Nullable DeviceCall> CURRENT = new ThreadLocal<>();

    private record Place(DeviceMemory.Block block, long offset) {}

    /** A launch whose checks may have failed. */
    private record Unconfirmed(Plan plan, Sizing sizing) {}

    private final Holdings holdings;
    private final Accelerator device;
    private final List<ExecutionObserver> observers;

    /** The call's own, which nobody may change before it ends. */
    private final Set<@Nullable Object> arguments = Collections.newSetFromMap(new IdentityHashMap<>());

    private final IdentityHashMap<Tensor, Storage> copies = new IdentityHashMap<>();
    private final List<Unconfirmed> unconfirmed = new ArrayList<>();
    private final Storage fault;
    private int queued;

    /** The latest, beside which copies are shown. */
    private Job job = new Job(new Subgraph(0, 0, ""), 0, "", "", List.of());

    private DeviceCall(Holdings holdings, Accelerator device, List<ExecutionObserver> observers) {
        this.holdings = holdings;
        this.device = device;
        this.observers = observers;
        this.fault = device.memory.lasting.allocate(Convention.FAULT_BYTES);
    }

    /** Does the work as one call, whose end the device has reached on return. */
    static <T extends @Nullable Object> T run(
            Holdings holdings,
            List<? extends @Nullable Object> arguments,
            List<ExecutionObserver> observers,
            Supplier<T> work) {
        DeviceCall outer = CURRENT.get();
        DeviceCall call = new DeviceCall(holdings, Objects.requireNonNull(holdings.device), observers);
        call.arguments.addAll(arguments);
        CURRENT.set(call);
        try {
            call.clearFault();
            T result = work.get();
            call.await();
            return result;
        } catch (WeftException later) {
            // The host may have stumbled over what a failed kernel left.
            call.confirm();
            throw later;
        } finally {
            CURRENT.set(outer);
            call.copies.values().forEach(Storage::release);
            call.fault.release();
        }
    }

    /** Does the work in this thread's call, or in one of its own if bytecode of the user's has got here. */
    static void join(Holdings holdings, Consumer<DeviceCall> work) {
        DeviceCall call = CURRENT.get();
        if (call != null && call.holdings == holdings) {
            work.accept(call);
        } else {
            alone(holdings, work);
        }
    }

    static void alone(Holdings holdings, Consumer<DeviceCall> work) {
        DeviceCall.<@Nullable Object>run(holdings, List.of(), List.of(), () -> {
            work.accept(Objects.requireNonNull(CURRENT.get()));
            return null;
        });
    }

    /** Drops the copies of tensors that the host may change, or not need again, before the call ends. */
    void endProgram() {
        copies.entrySet().removeIf(copy -> {
            boolean passing = !arguments.contains(copy.getKey());
            if (passing) {
                copy.getValue().release();
            }
            return passing;
        });
    }

    /**
     * Runs a step on the device or the host, as its code requires. The caller has checked the tensors' sizes.
     *
     * @param tensors by buffer
     * @return for an observed job, when the device or the host's workers were at it
     */
    List<Span> step(
            Binary binary, @Nullable Tensor[] tensors, IntPredicate written, Sizing sizing, @Nullable Job observed) {
        Interrupts.check();
        job = observed == null ? job : observed;
        try {
            return switch (binary) {
                case HostCode code -> onHost(code, tensors, written, sizing, observed);
                case DeviceCode code -> launch(code, tensors, written, sizing, observed);
            };
        } finally {
            Reference.reachabilityFence(tensors);
            Reference.reachabilityFence(binary);
        }
    }

    private List<Span> launch(
            DeviceCode code, @Nullable Tensor[] tensors, IntPredicate written, Sizing sizing, @Nullable Job observed) {
        List<Gpu.Buffer> own = new ArrayList<>();
        long[] offsets = new long[tensors.length];
        for (int buffer = 0; buffer < tensors.length; buffer++) {
            Tensor tensor = tensors[buffer];
            boolean used = tensor != null && code.grid.buffers().contains(buffer) && tensor.byteSize() > 0;
            Place place = tensor != null && used ? place(tensor, written.test(buffer)) : placeOf(fault);
            own.add(place.block.buffer);
            offsets[buffer] = place.offset;
        }
        Storage scratch = holdings.working.allocate(sizing.scratchBytes());
        List<Span> spans = List.of();
        try {
            Gpu.Buffer[] buffers = Convention.buffers(own, placeOf(scratch).block.buffer, placeOf(fault).block.buffer)
                    .toArray(new Gpu.Buffer[0]);
            Consumer<Gpu.Queue> launches = _ -> {};
            for (int position = 0; position < code.grid.passes().size(); position++) {
                GridPlan.Launch pass = code.grid.passes().get(position);
                long blocks = pass.blocks().evaluate(Sizing.binding(code.plan(), sizing.sizes()));
                if (blocks > 0) {
                    Gpu.Function function = code.function(position);
                    long[] numbers =
                            Convention.numbers(pass.kernel().kernel(), offsets, 0, sizing.sizes(), unconfirmed.size());
                    launches = launches.andThen(queue -> queue.launch(
                            function,
                            blocks,
                            pass.kernel().threads(),
                            pass.kernel().sharedBytes(),
                            buffers,
                            numbers));
                }
            }
            if (!code.grid.failures().isEmpty()) {
                unconfirmed.add(new Unconfirmed(code.plan(), sizing));
            }
            if (observed == null) {
                device.submit(launches);
            } else {
                spans = List.of(time(observed.name(), launches));
            }
        } finally {
            scratch.release();
        }
        // Work that must not be left half done must not go on after a failure either.
        if (++queued >= MOST_QUEUED || (!unconfirmed.isEmpty() && Interrupts.areDeferred())) {
            await();
        }
        for (int buffer = 0; buffer < tensors.length; buffer++) {
            Tensor tensor = tensors[buffer];
            if (tensor != null && written.test(buffer)) {
                writeBack(tensor);
            }
        }
        return spans;
    }

    private List<Span> onHost(
            HostCode code, @Nullable Tensor[] tensors, IntPredicate written, Sizing sizing, @Nullable Job observed) {
        // An earlier failure comes first, and may have left garbage.
        confirm();
        MemorySegment[] buffers = code.emptyBuffers();
        List<Storage> borrowed = new ArrayList<>(List.of(holdings.host.allocate(sizing.allScratchBytes())));
        try {
            @Nullable Place[] places = new Place[tensors.length];
            for (int buffer = 0; buffer < tensors.length; buffer++) {
                Tensor tensor = tensors[buffer];
                if (tensor == null) {
                    continue;
                }
                boolean writes = written.test(buffer);
                Place place = resident(tensor, writes);
                if (place == null
                        || (!writes
                                && tensor.byteSize()
                                        == TensorAccess.storageOf(tensor).byteSize())) {
                    buffers[buffer] = writes ? tensor.data() : TensorAccess.read(tensor);
                    continue;
                }
                borrowed.add(holdings.host.allocate(tensor.byteSize()));
                buffers[buffer] = borrowed.getLast().segment();
                if (writes) {
                    places[buffer] = place;
                } else {
                    place.block.download(place.offset, buffers[buffer]);
                }
            }
            List<Span> spans =
                    code.run(buffers, sizing, borrowed.getFirst().segment(), observed == null ? null : observed.name());
            for (int buffer = 0; buffer < tensors.length; buffer++) {
                Place place = places[buffer];
                if (place != null) {
                    place.block.upload(buffers[buffer], place.offset);
                } else if (written.test(buffer)) {
                    dropCopy(tensors[buffer]);
                }
            }
            return spans;
        } finally {
            borrowed.forEach(Storage::release);
        }
    }

    /** Fills one tensor from another of its size, wherever they are. */
    void fill(Tensor source, Tensor destination) {
        try {
            if (destination.byteSize() > 0) {
                move(source, destination);
            }
        } finally {
            Reference.reachabilityFence(source);
            Reference.reachabilityFence(destination);
        }
    }

    private void move(Tensor source, Tensor destination) {
        Place from = resident(source, false);
        Place to = resident(destination, true);
        if (from != null && to != null) {
            device.submit(queue ->
                    queue.copy(from.block.buffer, from.offset, to.block.buffer, to.offset, destination.byteSize()));
        } else if (to != null) {
            to.block.upload(TensorAccess.read(source), to.offset);
        } else if (from != null) {
            from.block.download(from.offset, destination.data());
        } else {
            destination.data().copyFrom(TensorAccess.read(source));
        }
        dropCopy(destination);
    }

    /** Null unless the tensor's valid bytes are on this device. */
    private @Nullable Place resident(Tensor tensor, boolean writing) {
        TensorAccess.storageOf(tensor).checkLive();
        Mirror mirror = TensorAccess.storageOf(tensor).mirror();
        return mirror != null
                        && mirror.remote() instanceof DeviceMemory.Block block
                        && block.device() == device
                        && mirror.claim(writing)
                ? new Place(block, mirror.offset() + TensorAccess.offsetOf(tensor))
                : null;
    }

    private Place place(Tensor tensor, boolean writing) {
        Place resident = resident(tensor, writing);
        if (resident != null) {
            return resident;
        }
        Storage copy = copies.get(tensor);
        if (copy == null) {
            copy = holdings.working.allocate(tensor.byteSize());
            copies.put(tensor, copy);
            if (!writing) {
                placeOf(copy).block.upload(TensorAccess.read(tensor), 0);
            }
        }
        return placeOf(copy);
    }

    private void writeBack(Tensor tensor) {
        Storage copy = copies.get(tensor);
        if (copy != null && resident(tensor, false) == null) {
            placeOf(copy).block.download(0, tensor.data());
        }
    }

    private void dropCopy(@Nullable Tensor tensor) {
        Storage stale = copies.remove(tensor);
        if (stale != null) {
            stale.release();
        }
    }

    private static Place placeOf(Storage storage) {
        Mirror mirror = Objects.requireNonNull(storage.mirror());
        return new Place((DeviceMemory.Block) mirror.remote(), mirror.offset());
    }

    private void await() {
        if (unconfirmed.isEmpty()) {
            device.awaitIdle();
        }
        confirm();
        queued = 0;
    }

    private void confirm() {
        if (unconfirmed.isEmpty()) {
            return;
        }
        long[] words = new long[Convention.FAULT_BYTES / Long.BYTES];
        device.submit(queue -> queue.download(placeOf(fault).block.buffer, 0, MemorySegment.ofArray(words)));
        long status = words[Convention.FAULT_STATUS];
        if (status != 0) {
            // The fault stays, so that every later look at this call's garbage fails alike.
            Unconfirmed failed = unconfirmed.get((int) words[Convention.FAULT_LAUNCH]);
            throw new WeftException(failed.plan
                    .failures()
                    .get((int) status - 1)
                    .describe(words[Convention.FAULT_DETAIL], Sizing.binding(failed.plan, failed.sizing.sizes())));
        }
        unconfirmed.clear();
    }

    private void clearFault() {
        device.submit(queue -> queue.fill(placeOf(fault).block.buffer, 0, Convention.FAULT_BYTES, (byte) 0));
    }

    /** Every copy between the host and a device. One that a call makes is a job of its own to the call's observers. */
    static void copy(Accelerator device, boolean toHost, MemorySegment host, Consumer<Gpu.Queue> command) {
        DeviceCall call = CURRENT.get();
        if (host.byteSize() == 0) {
            return;
        }
        if (call != null && toHost) {
            call.confirm();
        }
        if (call == null || call.device != device || call.observers.isEmpty()) {
            device.submit(command);
        } else {
            call.observe(toHost ? DOWNLOAD : UPLOAD, host, command);
        }
    }

    private void observe(String name, MemorySegment host, Consumer<Gpu.Queue> command) {
        Tensor bytes = TensorAccess.over(Storage.borrowed(host), 0, DataType.UINT8, host.byteSize());
        Job copying = new Job(job.subgraph(), job.index(), name, device.target, List.<@Nullable Object>of(bytes));
        int begun = 0;
        try {
            for (; begun < observers.size(); begun++) {
                observers.get(begun).handleJobBegin(copying);
            }
            Span span = time(name, command);
            Map<String, Metric> metrics = new TreeMap<>(metricsOf(span));
            metrics.put("Bytes", new Metric.Count(host.byteSize()));
            copying.report(metrics, List.of(span));
        } finally {
            observers.subList(0, begun).forEach(observer -> observer.handleJobEnd(copying));
        }
    }

    /** The two clocks are not aligned, so the span ends when the host sees the commands end. */
    private Span time(String name, Consumer<Gpu.Queue> commands) {
        long submitted = System.nanoTime();
        long nanos = device.time(commands);
        long start = Math.max(submitted, System.nanoTime() - nanos);
        return new Span(name, device.id.toString(), start, start + nanos);
    }

    /** What replaces the host's timing in the row of work that a device did. */
    static Map<String, Metric> metricsOf(Span span) {
        return Map.of(
                Report.DEVICE,
                new Metric.Text(span.thread()),
                Report.DURATION,
                new Metric.Duration((span.endNanos() - span.startNanos()) / 1e3));
    }
}
