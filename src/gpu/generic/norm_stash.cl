// What the resident norm needs of a device: a stash in shared memory, in which each thread has its
// own column of 16-byte runs, and on Hopper a cluster of work-groups that read one another's.
#if HAS_CLUSTERS
#define DECLARE_STASH(name) extern __shared__ uint4 name[]

BRZ_FN brz_u32 shared_address(const void *at) { return (brz_u32)__cvta_generic_to_shared(at); }

BRZ_FN void start_copy(uint4 *to, const char *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}
BRZ_FN void await_copies(void) { asm volatile("cp.async.wait_all;" ::: "memory"); }

BRZ_FN void cluster_barrier(void) {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
// These two publish no writes, and are much cheaper for it.
BRZ_FN void cluster_arrive(void) { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
BRZ_FN void cluster_wait(void) { asm volatile("barrier.cluster.wait;" ::: "memory"); }

BRZ_FN float read_peer(const float *own, int peer) {
    brz_u32 address;
    float x;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(shared_address(own)), "r"(peer));
    asm volatile("ld.shared::cluster.f32 %0, [%1];" : "=f"(x) : "r"(address) : "memory");
    return x;
}
#else
#define DECLARE_STASH(name) BRZ_SHARED_ARRAY(uint4, name, STASH_RUNS *THREADS)

BRZ_FN void start_copy(BRZ_SHARED uint4 *to, BRZ_GLOBAL const char *from) {
    *to = *(BRZ_GLOBAL const uint4 *)from;
}
BRZ_FN void await_copies(void) {}

BRZ_FN void cluster_arrive(void) {}
BRZ_FN void cluster_wait(void) {}
BRZ_FN void cluster_barrier(void) { brz_barrier(); }
BRZ_FN float read_peer(BRZ_SHARED const float *own, int peer) { return *own; }
#endif

BRZ_FN void unpack_run(int type, uint4 run, float *x) {
    const brz_u32 words[] = {run.x, run.y, run.z, run.w};
    BRZ_EACH(WIDTH, 1) x[i] = brz_unpack(type, words[i / (WIDTH / 4)], i % (WIDTH / 4));
}
