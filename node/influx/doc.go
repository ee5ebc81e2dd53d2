// Package influx holds the InfluxDB nodes: the archiver, the listener that takes line protocol,
// and the nodes of node-red-contrib-influxdb.
package influx
