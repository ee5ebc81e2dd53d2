package influx

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/node/influx/internal/client"
	"github.com/parqflow/parqflow/node/influx/internal/template"
)

type archiveConfig struct {
	Server          string `flow:"influxdb,required,config=influxdb" label:"Server"`
	Query           string `flow:"query,required,code=text" label:"Query" help:"$start and $stop are replaced by the times of each slice."`
	Every           string `flow:"every" label:"Every" help:"The time between runs." default:"30m"`
	Lookback        string `flow:"lookback" label:"Lookback" help:"How far back each run reads again. Later points are found by their count." default:"1h"`
	From            string `flow:"from" label:"From" help:"An RFC 3339 time at which the first run starts. Blank means one lookback ago."`
	Slice           string `flow:"slice" label:"Slice" help:"The longest span of one query. Dense data gets shorter ones." default:"24h"`
	Recount         bool   `flow:"recount" label:"Find late points" help:"Have InfluxDB count the points of past days, compare one day's values in each run, and archive a day again when it has changed." default:"true"`
	Series          bool   `flow:"series" label:"Series column" help:"Add a column series that holds all tags, so that the key time,series fits any measurement."`
	Org             string `flow:"org" label:"Organization" help:"For 2.0."`
	RetentionPolicy string `flow:"retentionPolicy" label:"Retention policy" help:"For InfluxQL."`
	Language        string `flow:"language" label:"Language" help:"auto is that of the server's version." default:"auto" choices:"auto,influxql,flux,sql"`
}

func init() {
	flow.Register(flow.Spec{
		Type: "influxdb archive", Category: "storage", Outputs: 1, Strict: true,
		Help: "Copies InfluxDB slice by slice, at start and then at each interval, with no gaps.\n\n" +
			"Each message has an array of rows as `payload`, and its slice's times as `start` and `stop`. " +
			"Runs overlap by the lookback, so give the `parquet file` node a key. " +
			"A checkpoint moves once a slice has been read to its end and stored, and the next run starts there, however long the outage.",
	}, newArchive)
}

// archive is the node. It schedules the runs.
type archive struct {
	node            *flow.Node
	source          *source
	shape           influx.Shape
	every, lookback time.Duration
	from            time.Time
	// recounter is nil if late points are not looked for.
	recounter *recounter
	pressed   chan struct{}
	// began is a monotonic time.
	began time.Time
}

func newArchive(n *flow.Node, config *archiveConfig) (*archive, error) {
	server, err := flow.Config[*client.Client](n, config.Server)
	if err != nil {
		return nil, err
	}
	query := client.Query{Language: config.Language, Org: config.Org, RetentionPolicy: config.RetentionPolicy, Epoch: "ns"}
	if config.Language == "auto" {
		query.Language = server.Language()
	}
	parsed, err := template.Parse(config.Query, query.Language)
	if err != nil {
		return nil, fmt.Errorf(`property "query": %w`, err)
	}
	a := &archive{
		node: n, source: &source{node: n, client: server, query: query, template: parsed, slicer: slicer{template: parsed, language: query.Language}},
		shape: influx.Shape{Pivot: true, Tidy: true, Series: config.Series}, pressed: make(chan struct{}, 1), began: time.Now(),
	}
	if parsed.ManyMeasurements {
		a.shape.Keep = []string{influx.FluxMeasurement}
	}
	if config.Recount {
		a.recounter = &recounter{checked: map[int64]int{}}
	}
	return a, a.readTimes(config)
}

func (a *archive) readTimes(config *archiveConfig) (err error) {
	slicer := &a.source.slicer
	for _, d := range []struct {
		name, text string
		least      time.Duration
		into       *time.Duration
	}{
		{"every", cmp.Or(config.Every, "30m"), time.Millisecond, &a.every},
		{"lookback", cmp.Or(config.Lookback, "1h"), 0, &a.lookback},
		{"slice", cmp.Or(config.Slice, "24h"), time.Millisecond, &slicer.longest},
	} {
		*d.into, err = time.ParseDuration(d.text)
		if err != nil || *d.into < d.least {
			return fmt.Errorf("property %q: %q is not a duration of at least %s, such as 90s, 30m or 24h", d.name, d.text, d.least)
		}
	}
	slicer.span, slicer.ceiling = min(slicer.longest, time.Hour), slicer.longest
	if config.From == "" {
		return nil
	}
	a.from, err = time.Parse(time.RFC3339Nano, config.From)
	if err != nil || !isInfluxTime(a.from) {
		return fmt.Errorf(`property "from": %q is not a time between 1678 and 2262, such as 2026-07-01T00:00:00Z`, config.From)
	}
	return nil
}

// Check reports what would leave gaps.
func (a *archive) Check() {
	if a.source.template.IsLimited() {
		a.node.Warn("its query has a limit, so the points of a slice past that limit are never archived")
	}
	if !a.node.LeadsToFile() {
		a.node.Warn("its rows reach no node that stores them")
	}
}

// Press starts a run now, or as soon as the present one ends.
func (a *archive) Press() error {
	select {
	case a.pressed <- struct{}{}:
	default:
	}
	return nil
}

// Run archives until ctx ends. One run follows another, so they never overlap.
func (a *archive) Run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff()
	retry.Multiplier, retry.MaxInterval = 2, min(5*min(max(a.every, time.Second), time.Minute), time.Minute)
	for {
		began := time.Now()
		r := &run{archive: a, now: began.Round(0), reported: began}
		err := r.do(ctx)
		if err == nil || r.advanced {
			retry.Reset()
		}
		pause := a.every - time.Since(began)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			pause = retry.NextBackOff()
			a.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: err.Error()})
			a.node.Report(value.NewObject(), fmt.Errorf("%w; trying again in %s", err, pause.Round(100*time.Millisecond)))
		}
		select {
		case <-ctx.Done():
			return
		case <-a.pressed:
		case <-time.After(pause):
		}
	}
}

// openCheckpoint loads the checkpoint, or saves a first one before anything is asked of InfluxDB,
// so that an outage at the very start leaves no gap either.
func (a *archive) openCheckpoint(ctx context.Context, now time.Time) (*checkpointFile, error) {
	dir, fsys := a.node.StateDir()
	file := &checkpointFile{fsys: fsys, path: filepath.Join(dir, "archive", url.QueryEscape(a.node.ID())+".json")}
	if err := file.load(); err != nil {
		return nil, err
	}
	job, from := a.job(), a.from
	if from.IsZero() {
		from = now.Add(-a.source.clockAhead - time.Since(a.began) - a.lookback)
	}
	switch {
	case file.Version == 0:
	case a.from.IsZero() && file.From.Sub(from) > clockSlack:
		// With a right clock, archiving cannot have begun after this node did. Either that clock was ahead, or this one is behind.
		if behind, err := a.source.clockBehind(ctx); err != nil || file.From.Sub(from)-behind <= clockSlack {
			return file, err
		}
		a.node.Logf(slog.LevelWarn, "the archive was to begin at %s, by a clock that was ahead or a shorter lookback: it begins at %s", timeText(file.From), timeText(from))
	case !a.from.IsZero() && (file.Job != job || a.from.Before(file.From)):
		a.node.Logf(slog.LevelInfo, `the query or "from" has changed: archiving again from %s`, timeText(a.from))
	default:
		file.From, file.Through = latest(file.From, a.from), latest(file.Through, a.from)
		return file, nil
	}
	file.checkpoint = newCheckpoint()
	file.Job, file.From, file.Through = job, from.UTC(), from.UTC()
	return file, file.save()
}

// job identifies what is archived. A mistyped measurement gives empty slices, and an unwired node stores
// nothing, so the checkpoint of one job must not count for the next.
func (a *archive) job() string {
	s := a.source
	what := fmt.Sprint(strings.Fields(s.template.Text), s.client.Database, s.query.Org, s.query.RetentionPolicy, a.node.LeadsToFile())
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(what)))
}

// Unpack sends on a batch that had to wait in the inbox.
func (a *archive) Unpack(m *flow.Msg, data []byte) error {
	b, err := unpackBatch(data)
	if err != nil {
		return err
	}
	m.Object = a.message(b)
	m.MarkRestating()
	a.node.Send(m)
	return nil
}

func (a *archive) message(b batch) *value.Object {
	shape := a.shape
	shape.Guard = b.guard
	return value.NewObject("payload", payload{result: b.rows, shape: shape}, "start", timeText(b.start), "stop", timeText(b.stop))
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
