package nodered

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

// Replay runs the steps against the server at url, which must have just
// started the case's flows. Its error lists the differences.
func (c *Case) Replay(url string) error {
	var differences []error
	wait := 10 * time.Second
	// A last, empty step finds outputs that Node-RED never sent.
	for i, want := range append(slices.Clone(c.Steps), &Step{Outputs: &value.Object{}}) {
		if i == len(c.Steps) && c.Steps[i-1].Outputs == nil {
			break
		}
		got, err := c.play(url, *want, wait, want.outputCount())
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
		if got.result() != want.result() {
			wait = time.Second
			differences = append(differences, fmt.Errorf("step %d: %.200s%.200s\n%s", i+1, want.Body, compact(want.Send), contrast(got.result(), want.result())))
		}
	}
	return errors.Join(differences...)
}

// contrast shows two texts from shortly before they first differ.
func contrast(got, want string) string {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(same-200, 0)
	return fmt.Sprintf(" got %.600s\nwant %.600s", got[from:], want[from:])
}

// Recorded reports whether each step has a result.
func (c *Case) Recorded() bool {
	return len(c.Steps) > 0 && !slices.ContainsFunc(c.Steps, func(s *Step) bool { return s.Status == 0 && s.Outputs == nil })
}

func (s *Step) outputCount() (count int) {
	if s.Outputs != nil {
		for _, messages := range s.Outputs.All() {
			count += len(messages.([]any))
		}
	}
	return count
}

// result is the text by which two runs of a step compare. The order of keys in
// a payload counts, since it is that of the columns.
func (s *Step) result() string {
	if s.Method == "" {
		return value.Text(asDoubles(s.Outputs))
	}
	return fmt.Sprint(s.Status, " ", s.ResponseHeaders, " ", string(value.AppendJSON(nil, asDoubles(value.Raw(s.Response)))))
}

// asDoubles rounds integers as Node-RED does; parqflow may be more exact.
func asDoubles(v any) any {
	switch t := value.Resolve(v).(type) {
	case int64, uint64:
		return value.Float(t)
	case []any:
		out := make([]any, len(t))
		for i := range t {
			out[i] = asDoubles(t[i])
		}
		return out
	case *value.Object:
		out := &value.Object{}
		for key, member := range t.All() {
			out.Set(key, asDoubles(member))
		}
		return out
	default:
		return t
	}
}

// play runs a step. It gathers outputs until it has count of them, or else for as long as wait.
func (c *Case) play(url string, step Step, wait time.Duration, count int) (*Step, error) {
	if step.Method != "" {
		return &step, step.request(url)
	}
	if err := c.writeLine(step.Serial); err != nil {
		return nil, err
	}
	port := slices.Index(c.targets(), cmp.Or(step.To, "n"))
	body := fmt.Sprintf(`{"port":%d,"messages":%s}`, port, compact(step.Send))
	if _, err := Request(http.MethodPost, url+sendPath, []byte(body), nil); err != nil {
		return nil, err
	}
	step.Outputs = &value.Object{}
	for deadline := time.Now().Add(wait); ; time.Sleep(5 * time.Millisecond) {
		last := time.Now().After(deadline)
		if err := c.gather(url, step.Outputs); err != nil {
			return nil, err
		}
		if last || (count >= 0 && step.outputCount() >= count) {
			step.Outputs = sortedByKey(step.Outputs)
			return &step, nil
		}
	}
}

func (s *Step) request(url string) error {
	headers := map[string]string{}
	maps.Copy(headers, s.Headers)
	if s.ContentType != "" {
		headers["Content-Type"] = s.ContentType
	}
	reply, err := Request(s.Method, url+s.Path, []byte(s.Body), headers)
	s.Status, s.Response = reply.Status, reply.Body
	if !strings.HasPrefix(reply.Header.Get("Content-Type"), "application/json") || value.Validate(reply.Body, value.MaxDepth) != nil {
		s.Response = value.AppendJSON(nil, string(reply.Body))
	}
	s.ResponseHeaders = maps.Clone(s.ResponseHeaders)
	for name := range s.ResponseHeaders {
		s.ResponseHeaders[name] = strings.Join(reply.Header.Values(name), "\n")
	}
	return err
}

func (c *Case) gather(url string, outputs *value.Object) error {
	reply, err := Request(http.MethodGet, url+outputsPath, nil, nil)
	if err != nil {
		return err
	}
	arrivals, err := value.NewRaw(reply.Body)
	if err != nil || value.Kind(arrivals) != "array" {
		return fmt.Errorf("the harness answered %s", reply)
	}
	for _, arrival := range arrivals.Members() {
		pair := arrival.Value().([]any)
		id, message := pair[0].(string), pair[1]
		if o, ok := message.(*value.Object); ok {
			message = c.normalise(o)
		}
		earlier, _ := outputs.Get(id)
		list, _ := earlier.([]any)
		outputs.Set(id, append(list, message))
	}
	return nil
}

// normalise removes from a message what is random, and the order of its own properties.
func (c *Case) normalise(message *value.Object) *value.Object {
	for _, path := range append([]string{"parts.id", "parts.parts.id"}, c.Ignore...) {
		proppath.MustParse(path).Delete(message)
	}
	for _, key := range []string{"parts", "error", "status"} {
		if inner, _ := message.Get(key); value.Kind(inner) == "object" {
			message.Set(key, sortedDeeply(inner.(*value.Object)))
		}
	}
	return sortedByKey(message)
}

func sortedByKey(o *value.Object) *value.Object {
	sorted := &value.Object{}
	for _, key := range slices.Sorted(slices.Values(o.Keys())) {
		v, _ := o.Peek(key)
		sorted.Set(key, v)
	}
	return sorted
}

func sortedDeeply(o *value.Object) *value.Object {
	for key, v := range o.All() {
		if inner, ok := v.(*value.Object); ok {
			o.Set(key, sortedDeeply(inner))
		}
	}
	return sortedByKey(o)
}
