package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/internal/mqtt/broker"
)

const mqttPasswordVariable = "PARQFLOW_MQTT_PASSWORD"

// mqttFlags are the flags of serve that add a broker to whatever flows run.
type mqttFlags struct {
	MQTT             string `name:"mqtt" placeholder:"ADDR" help:"Be an MQTT broker on this port or HOST:PORT, and store every message under mqtt/. Any host but loopback needs a password."`
	MQTTUser         string `name:"mqtt-user" placeholder:"NAME" help:"The user name that MQTT clients must give (default: any)."`
	MQTTPasswordFile string `name:"mqtt-password-file" placeholder:"FILE" help:"A file with the password that MQTT clients must give (default: the variable PARQFLOW_MQTT_PASSWORD)."`
}

// brokerFlow returns the flow that the flags stand for, or nil without --mqtt.
func (f *mqttFlags) brokerFlow() ([]byte, error) {
	if f.MQTT == "" {
		if f.MQTTUser != "" || f.MQTTPasswordFile != "" {
			return nil, errors.New("--mqtt-user and --mqtt-password-file need --mqtt")
		}
		return nil, nil
	}
	host, port, err := f.address()
	if err != nil {
		return nil, err
	}
	// These faults stop the command here, because the node would only show them and try again.
	err = f.checkPassword(host)
	if err == nil {
		err = checkFree(net.JoinHostPort(host, port))
	}
	if err != nil {
		return nil, fmt.Errorf("--mqtt %s: %w", f.MQTT, err)
	}
	const tab, listener, file = "--mqtt", "--mqtt-listener", "--mqtt-file"
	return json.Marshal([]map[string]any{
		{"id": tab, "type": "tab", "label": tab},
		{
			"id": listener, "z": tab, "type": "mqtt listener", "name": tab, "host": host, "port": port, "datatype": "storable", "wires": [][]string{{file}},
			"user": f.MQTTUser, "password": os.Getenv(mqttPasswordVariable), "passwordFile": f.MQTTPasswordFile,
		},
		{
			"id": file, "z": tab, "type": "parquet file", "name": tab, "filename": "mqtt/messages.parquet", "partition": "day",
			"topicColumn": "topic", "receivedColumn": "received", "timeColumn": "received", "splitValue": "value,*",
		},
	})
}

// address reads PORT as loopback, and :PORT as every network.
func (f *mqttFlags) address() (host, port string, err error) {
	host, port = "127.0.0.1", f.MQTT
	if strings.Contains(f.MQTT, ":") {
		host, port, err = net.SplitHostPort(f.MQTT)
	}
	if number, numberErr := strconv.ParseUint(port, 10, 16); err != nil || numberErr != nil || number == 0 {
		return "", "", fmt.Errorf("--mqtt %s: give a port such as 1883, or an address such as 0.0.0.0:1883", f.MQTT)
	}
	return cmp.Or(host, "0.0.0.0"), port, nil
}

func (f *mqttFlags) checkPassword(host string) error {
	password := os.Getenv(mqttPasswordVariable)
	if f.MQTTPasswordFile != "" {
		text, err := os.ReadFile(f.MQTTPasswordFile)
		if err != nil {
			return err
		}
		password = strings.TrimSpace(string(text))
	}
	if password == "" && (!broker.IsLoopback(host) || f.MQTTPasswordFile != "") {
		return fmt.Errorf("anyone who can reach it could publish and subscribe; put a password into %s or --mqtt-password-file", mqttPasswordVariable)
	}
	return nil
}

func checkFree(address string) error {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return socket.Close()
}
