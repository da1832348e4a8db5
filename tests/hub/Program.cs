// A real ASP.NET Core hub with just enough of the rooms platform's surface for the protocol tests.
// It reads the same timer settings as the stand-in, so that one set of tests runs against both.
using System.Collections.Concurrent;
using System.Text.Json;
using Microsoft.AspNetCore.SignalR;

var builder = WebApplication.CreateBuilder(args);
TimeSpan Seconds(string key, double fallback) => TimeSpan.FromSeconds(builder.Configuration.GetValue(key, fallback));

builder.Logging.SetMinimumLevel(LogLevel.Warning).AddFilter("Microsoft.Hosting.Lifetime", LogLevel.Information);
builder.Services.Configure<HostOptions>(host => host.ShutdownTimeout = Seconds("Hub:ShutdownSeconds", 30));
builder.Services.AddSingleton<ConcurrentDictionary<Guid, Room>>();
builder.Services.AddSignalR(hub =>
{
    hub.MaximumReceiveMessageSize = 16 * 1024;
    hub.KeepAliveInterval = Seconds("Hub:KeepAliveSeconds", 15);
    hub.ClientTimeoutInterval = Seconds("Hub:ClientTimeoutSeconds", 30);
});

var app = builder.Build();
app.Use(async (http, next) =>
{
    if (http.Request.Path.StartsWithSegments("/api/rooms") && !http.Request.Cookies.ContainsKey("tohe.device"))
        http.Response.StatusCode = 401;
    else
        await next(http);
});
app.MapGet("/api/config", () => new { apiVersion = "test", proofOfWork = false });
app.MapPost("/api/devices", (HttpResponse response) =>
{
    response.Cookies.Append("tohe.device", Guid.NewGuid().ToString("N"));
    return Results.NoContent();
});
app.MapPost("/api/devices/profiles", (JsonElement profile) => profile);
app.MapPost("/api/rooms", (HttpRequest request, ConcurrentDictionary<Guid, Room> rooms) =>
{
    var room = new Room(Guid.NewGuid(), Guid.Parse(request.Headers["X-Tohe-Device-Profile"]!));
    return rooms[room.Id] = room;
});
app.MapHub<RoomHub>("/api/rooms/hub", endpoint => endpoint.AllowStatefulReconnects = true);
app.MapHealth();
app.Run();

public class RoomHub(ConcurrentDictionary<Guid, Room> rooms, IConfiguration settings) : Hub
{
    // Read once: between a lost socket and its resume, the HttpContext is disposed while calls still run.
    public override Task OnConnectedAsync()
    {
        Context.Items["terms"] = TermsOfRequest();
        return Task.CompletedTask;
    }

    public async Task<Room?> Enter(Guid roomId)
    {
        await RequireTerms();
        if (!rooms.TryGetValue(roomId, out var room))
            return null;
        await Groups.AddToGroupAsync(Context.ConnectionId, roomId.ToString());
        await Clients.Group(roomId.ToString()).SendAsync("Room", room);
        return room;
    }

    public async Task<string> Act(Guid roomId, JsonElement action)
    {
        await RequireTerms();
        if (action.GetRawText().Length > 4096)
            return "action_invalid";
        return rooms.ContainsKey(roomId) ? "hand_in_progress" : "room_not_found";
    }

    public Task Exit(Guid roomId) => Groups.RemoveFromGroupAsync(Context.ConnectionId, roomId.ToString());

    string TermsOfRequest() => Context.GetHttpContext()!.Request.Headers["X-Tohe-Terms"].ToString();

    // Hub:ReadsRequestLate is the platform's fault F. The copy made in OnConnectedAsync is its cure.
    async Task RequireTerms()
    {
        await Task.Delay(settings.GetValue("Hub:DatabaseMs", 0));
        var terms = settings.GetValue("Hub:ReadsRequestLate", false) ? TermsOfRequest() : Context.Items["terms"];
        if (terms is not "1")
            throw new HubException("terms_required");
    }
}

public record Seat(int seat, Guid? ProfileId, string? Name, string? Avatar, string? Bot, bool Connected, bool Ready);

public record Room(
    Guid Id, Guid HostProfileId, string Code = "123456", string GameId = "tien-len", string GameVersion = "0.6.2",
    string Status = "waiting", bool IsPublic = false, string Entry = "named", bool Locked = false, int Seats = 4,
    bool BotsFill = true, string BotLevel = "normal", bool BotsTakeOver = true, int TurnSeconds = 20, int Hand = 0,
    int? MySeat = null, bool Spectators = false)
{
    public Dictionary<string, object> Options => [];
    public int[] Scores => new int[Seats];
    public int[] HandSeats => [];
    public Guid[] Watchers => [];
    public IEnumerable<Seat> SeatList => Enumerable.Range(0, Seats).Select(seat => seat == 0
        ? new Seat(seat, HostProfileId, "Bot 1", "🦊", null, true, false)
        : new Seat(seat, null, null, null, null, false, false));
}
