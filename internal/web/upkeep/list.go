package upkeep

import (
	"strings"
	"time"

	"github.com/parqflow/parqflow/store"
)

// Dataset is one line of a listing. From and To are the times of its first and last row.
type Dataset struct {
	Name       string    `json:"name"`
	Rows       int64     `json:"rows"`
	Size       int64     `json:"size"`
	Files      int       `json:"files"`
	From       time.Time `json:"from,omitzero"`
	To         time.Time `json:"to,omitzero"`
	Key        []string  `json:"key"`
	Partition  []string  `json:"partition"`
	Timezone   string    `json:"timezone,omitempty"`
	Retain     string    `json:"retain,omitempty"`
	RetainSize string    `json:"retainSize,omitempty"`
	Downsample string    `json:"downsample,omitempty"`
}

// List describes the published datasets in and below a folder of a store, which is blank or ends in a slash.
func List(files *store.Store, folder string) ([]Dataset, error) {
	datasets, err := files.Datasets()
	listed := []Dataset{}
	for _, d := range datasets {
		if !strings.HasPrefix(d.Name, folder) {
			continue
		}
		total := d.Total()
		listed = append(listed, Dataset{
			d.Name, total.Rows, total.Size, len(d.Files), total.From.UTC(), total.To.UTC(),
			append([]string{}, d.Key...), append([]string{}, d.Partition...), d.Timezone, d.Retain, d.RetainSize, d.Downsample,
		})
	}
	return listed, err
}
