package influxtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// What a StandIn holds and asks for.
const (
	Token       = "s3cret-token"
	Org         = "dairy"
	Bucket      = "plant"
	Measurement = "vat"
)

// Point is one point of the stand-in's measurement, which has the tag "section".
type Point struct {
	Time    time.Time
	Section string
	// Tags are its other tags.
	Tags map[string]string
	// Fields holds float64, int64, uint64, bool and string values.
	Fields map[string]any
}

// Request is a query or write that the stand-in was sent.
type Request struct {
	// Target is the path with its query string. Text is the query, or the lines written.
	Target, Text string
	// Start and Stop are the first two times in a query.
	Start, Stop time.Time
	// Counts says that the query asks for the number of points.
	Counts bool
}

// StandIn answers as the source and documents of InfluxDB 2 (Flux) and InfluxDB 3 (SQL and InfluxQL) say.
// Of a query it understands only the bucket, the time range, and whether it counts.
type StandIn struct {
	*httptest.Server

	mutex    sync.Mutex
	points   []Point
	requests []Request
	override http.HandlerFunc
	longest  time.Duration
}

// NewStandIn starts a stand-in that ends with the test.
func NewStandIn(t testing.TB) *StandIn {
	s := &StandIn{}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /api/v2/query", s.flux)
	routes.HandleFunc("POST /api/v3/query_sql", s.sql)
	routes.HandleFunc("POST /query", s.influxQL)
	routes.HandleFunc("POST /api/v2/write", s.write)
	s.Server = httptest.NewServer(routes)
	t.Cleanup(s.Close)
	return s
}

// Add stores points.
func (s *StandIn) Add(points ...Point) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.points = append(s.points, points...)
}

// Overwrite replaces the points that have the time and the section of a new one.
func (s *StandIn) Overwrite(point Point) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.points = append(slices.DeleteFunc(s.points, func(p Point) bool { return p.Time.Equal(point.Time) && p.Section == point.Section }), point)
}

// Override makes answer reply to every valid request, until it is called with nil.
func (s *StandIn) Override(answer http.HandlerFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.override = answer
}

// Limit makes an SQL query over a longer time fail as in InfluxDB 3: the body breaks off after some rows, with no word of why.
func (s *StandIn) Limit(longest time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.longest = longest
}

// Requests lists the valid requests so far.
func (s *StandIn) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

var timeLiteral = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// take records a request and returns the points in its range, unless an override has answered it.
func (s *StandIn) take(w http.ResponseWriter, r *http.Request, text string) (request Request, points []Point, ok bool) {
	request = Request{Target: r.URL.RequestURI(), Text: text, Stop: time.Now(), Counts: strings.Contains(text, "count(")}
	if times := timeLiteral.FindAllString(text, 2); len(times) == 2 {
		request.Start, _ = time.Parse(time.RFC3339Nano, times[0])
		request.Stop, _ = time.Parse(time.RFC3339Nano, times[1])
	}
	s.mutex.Lock()
	s.requests = append(s.requests, request)
	override := s.override
	for _, point := range s.points {
		if !point.Time.Before(request.Start) && point.Time.Before(request.Stop) {
			points = append(points, point)
		}
	}
	s.mutex.Unlock()
	if override != nil {
		override(w, r)
	}
	return request, points, override == nil
}

func refuse(w http.ResponseWriter, status int, body map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

var unauthorized = map[string]string{"code": "unauthorized", "message": "unauthorized access"}

func (s *StandIn) flux(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Query   string
		Dialect struct{ Annotations []string }
	}
	switch err := json.NewDecoder(r.Body).Decode(&body); {
	case r.Header.Get("Authorization") != "Token "+Token:
		refuse(w, http.StatusUnauthorized, unauthorized)
	case err != nil || r.URL.Query().Get("org") != Org:
		refuse(w, http.StatusBadRequest, map[string]string{"code": "invalid", "message": "failed to decode request body: organization not found"})
	case !strings.Contains(body.Query, `bucket: "`+Bucket+`"`):
		refuse(w, http.StatusNotFound, map[string]string{"code": "not found", "message": "failed to initialize execute state: could not find bucket"})
	default:
		if request, points, ok := s.take(w, r, body.Query); ok {
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
			writeFlux(w, request, points, body.Dialect.Annotations)
		}
	}
}

func (s *StandIn) sql(w http.ResponseWriter, r *http.Request) {
	var body struct{ DB, Q, Format string }
	switch err := json.NewDecoder(r.Body).Decode(&body); {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		refuse(w, http.StatusUnauthorized, map[string]string{"error": "the request was not authenticated"})
	case err != nil || body.Format != "jsonl":
		http.Error(w, "serde json error", http.StatusBadRequest)
	case body.DB != Bucket:
		refuse(w, http.StatusNotFound, map[string]string{"error": "query error: database not found: " + body.DB})
	default:
		if request, points, ok := s.take(w, r, body.Q); ok {
			s.answerSQL(w, request, points)
		}
	}
}

func (s *StandIn) answerSQL(w http.ResponseWriter, request Request, points []Point) {
	s.mutex.Lock()
	longest := s.longest
	s.mutex.Unlock()
	w.Header().Set("Content-Type", "application/jsonl")
	switch {
	case strings.Contains(request.Text, "information_schema.columns"):
		writeColumns(w, points)
	case longest > 0 && request.Stop.Sub(request.Start) > longest:
		writeSQL(w, points[:len(points)/2])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	case request.Counts:
		fmt.Fprintf(w, "{%q:%d}\n", strings.Fields(request.Text)[3], len(points))
	default:
		writeSQL(w, points)
	}
}

// influxQL answers GROUP BY * in chunks, as InfluxDB 3.9 does: with no points, the body is empty.
func (s *StandIn) influxQL(w http.ResponseWriter, r *http.Request) {
	if request, points, ok := s.take(w, r, r.FormValue("q")); ok {
		w.Header().Set("Content-Type", "application/json")
		writeChunks(w, request, points)
	}
}

func (s *StandIn) write(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.Header.Get("Authorization"), " "+Token) {
		refuse(w, http.StatusUnauthorized, unauthorized)
		return
	}
	lines, _ := io.ReadAll(r.Body)
	if _, _, ok := s.take(w, r, string(lines)); ok {
		w.WriteHeader(http.StatusNoContent)
	}
}
