// A steady load on the garbage collector, and a /metrics page with the runtime's own counters.
// The series have the names that prometheus-net gives them; the library itself would need a package registry.
using System.Diagnostics;

public static class Health
{
    const int StepsPerSecond = 50;
    const int ObjectBytes = 2048;
    static readonly List<byte[]> Leaked = [];

    public static void MapHealth(this WebApplication app)
    {
        app.MapGet("/metrics", Page);
        double Setting(string name) => app.Configuration.GetValue($"Health:{name}", 0.0);
        if (Setting("AllocateMiBPerSecond") > 0)
            _ = Task.Run(() => Allocate(Setting("AllocateMiBPerSecond"), Setting("LeakMiBPerSecond")));
    }

    // Most objects die at once. One in 20 lives for a while, as a room does, and so reaches the old generation.
    static async Task Allocate(double mibPerSecond, double leakMibPerSecond)
    {
        const double objectsPerMib = (1 << 20) / ObjectBytes;
        var living = new byte[4096][];
        var clock = Stopwatch.StartNew();
        using var timer = new PeriodicTimer(TimeSpan.FromSeconds(1.0 / StepsPerSecond));
        for (long made = 0; await timer.WaitForNextTickAsync();)
        {
            for (; made < clock.Elapsed.TotalSeconds * mibPerSecond * objectsPerMib; made++)
                living[made % 20 == 0 ? made / 20 % living.Length : 0] = Filled();
            while (Leaked.Count < clock.Elapsed.TotalSeconds * leakMibPerSecond * objectsPerMib)
                Leaked.Add(Filled());
        }
    }

    static byte[] Filled()
    {
        var bytes = new byte[ObjectBytes];
        Array.Fill(bytes, (byte)1);
        return bytes;
    }

    static string Page()
    {
        using var process = Process.GetCurrentProcess();
        return FormattableString.Invariant($$"""
            dotnet_collection_count_total{generation="0"} {{GC.CollectionCount(0)}}
            dotnet_collection_count_total{generation="1"} {{GC.CollectionCount(1)}}
            dotnet_collection_count_total{generation="2"} {{GC.CollectionCount(2)}}
            process_cpu_seconds_total {{process.TotalProcessorTime.TotalSeconds}}
            process_working_set_bytes {{process.WorkingSet64}}
            dotnet_total_memory_bytes {{GC.GetTotalMemory(false)}}
            system_runtime_threadpool_queue_length {{ThreadPool.PendingWorkItemCount}}

            """);
    }
}
