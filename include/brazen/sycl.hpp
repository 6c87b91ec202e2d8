// Brazen on a SYCL queue, through the queue's native handles. Header only; C++17.
//
// USM pointers of the queue's context are passed to Brazen as they are. The queue stays the
// caller's; this object keeps a reference to it, and owns the brz_device and brz_stream.
//
// On OpenCL, dependencies and results are native events and nothing blocks. On Level Zero, SYCL may
// batch commands where Brazen cannot see them, so a run waits on the host: first for what it
// depends on, and then for itself.
#ifndef BRAZEN_SYCL_HPP
#define BRAZEN_SYCL_HPP

#include <brazen/config.h>
#include <brazen/level_zero.h>
#include <brazen/opencl.h>

#include <memory>
#include <stdexcept>
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>
#include <vector>

#if BRZ_WITH_LEVEL_ZERO && defined(SYCL_EXT_ONEAPI_BACKEND_LEVEL_ZERO) &&                          \
    __has_include(<level_zero/ze_api.h>)
#define BRZ_SYCL_LEVEL_ZERO_
#include <level_zero/ze_api.h>
// It must follow ze_api.h.
#include <sycl/ext/oneapi/backend/level_zero.hpp>
#endif

namespace brazen {

class error : public std::runtime_error {
  public:
    error(brz_status cause, const char *message) : std::runtime_error(message), status(cause) {}
    brz_status status;
};

inline void check(brz_status status) {
    if (status) throw error(status, brz_last_error());
}

class sycl_stream {
  public:
    explicit sycl_stream(const sycl::queue &queue, const brz_device_desc *desc = nullptr)
        : queue_(queue) {
#if BRZ_WITH_OPENCL
        if (queue.get_backend() == opencl) wrap_opencl(desc);
#endif
#ifdef BRZ_SYCL_LEVEL_ZERO_
        if (queue.get_backend() == sycl::backend::ext_oneapi_level_zero) wrap_level_zero(desc);
#endif
        if (!stream_)
            throw error(
                BRZ_UNSUPPORTED,
                "the SYCL queue is on neither OpenCL nor Level Zero, or this build lacks it");
    }

    brz_device *device() const { return device_.get(); }
    brz_stream *stream() const { return stream_.get(); }

    // Runs after `dependencies`. On an in-order queue it also follows the earlier commands, but for
    // host tasks and what they hold back: name those among the dependencies.
    sycl::event run(const brz_primitive *primitive, brz_args args,
                    const std::vector<sycl::event> &dependencies = {}) {
#if BRZ_WITH_OPENCL
        if (queue_.get_backend() == opencl) return run_on_opencl(primitive, args, dependencies);
#endif
        sycl::event::wait(dependencies);
        if (queue_.is_in_order()) queue_.wait();
        check(brz_run(primitive, stream(), args));
        check(brz_stream_synchronize(stream()));
        return {};
    }

  private:
    template <class Object> using owned = std::unique_ptr<Object, void (*)(Object *)>;
    static constexpr sycl::backend opencl = sycl::backend::opencl;

#if BRZ_WITH_OPENCL
    // sycl::get_native retains what it returns, and so does Brazen.
    void wrap_opencl(const brz_device_desc *desc) {
        using std::shared_ptr;
        const shared_ptr<_cl_device_id> id(sycl::get_native<opencl>(queue_.get_device()),
                                           clReleaseDevice);
        const shared_ptr<_cl_context> context(sycl::get_native<opencl>(queue_.get_context()),
                                              clReleaseContext);
        const shared_ptr<_cl_command_queue> queue(sycl::get_native<opencl>(queue_),
                                                  clReleaseCommandQueue);
        brz_device *device = nullptr;
        check(brz_opencl_device_wrap(id.get(), context.get(), desc, &device));
        device_.reset(device);
        brz_stream *stream = nullptr;
        check(brz_opencl_stream_wrap(device, queue.get(), &stream));
        stream_.reset(stream);
    }

    // A host task has no native event, so it is awaited here.
    void wait_for(sycl::event dependency) {
        std::vector<std::shared_ptr<_cl_event>> handles;
        if (dependency.get_backend() == opencl)
            for (cl_event handle : sycl::get_native<opencl>(dependency))
                if (handle) handles.emplace_back(handle, clReleaseEvent);
        if (handles.empty()) dependency.wait();
        for (const auto &handle : handles) {
            brz_event *event = nullptr;
            check(brz_opencl_event_wrap(device(), handle.get(), &event));
            const owned<brz_event> held(event, brz_event_destroy);
            check(brz_stream_wait_event(stream(), event));
        }
    }

    sycl::event run_on_opencl(const brz_primitive *primitive, brz_args args,
                              const std::vector<sycl::event> &dependencies) {
        for (const sycl::event &dependency : dependencies) wait_for(dependency);
        check(brz_run(primitive, stream(), args));
        brz_event *event = nullptr;
        check(brz_event_create(device(), &event));
        const owned<brz_event> held(event, brz_event_destroy);
        cl_event handle = nullptr;
        check(brz_event_record(event, stream()));
        check(brz_opencl_event_handle(event, &handle));
        return sycl::make_event<opencl>({handle}, queue_.get_context());
    }
#endif

#ifdef BRZ_SYCL_LEVEL_ZERO_
    void wrap_level_zero(const brz_device_desc *desc) {
        constexpr sycl::backend level_zero = sycl::backend::ext_oneapi_level_zero;
        const sycl::device gpu = queue_.get_device();
        brz_device *device = nullptr;
        check(brz_level_zero_device_wrap(
            sycl::get_native<level_zero>(gpu.get_platform()), sycl::get_native<level_zero>(gpu),
            sycl::get_native<level_zero>(queue_.get_context()), desc, &device));
        device_.reset(device);
        brz_stream *stream = nullptr;
        check(brz_stream_create(device, &stream));
        stream_.reset(stream);
    }
#endif

    sycl::queue queue_;
    owned<brz_device> device_{nullptr, brz_device_close};
    owned<brz_stream> stream_{nullptr, brz_stream_destroy};
};

} // namespace brazen
#endif
