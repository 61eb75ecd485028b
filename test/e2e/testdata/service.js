// A KafkaJS consumer with the library's own assignor. The arguments are the broker, the group,
// and the topic, which is also its client id. It prints "read PARTITION OFFSET" for each record.
const { Kafka, logLevel } = require("kafkajs");

async function main(broker, groupId, topic) {
  const kafka = new Kafka({ brokers: [broker], clientId: topic, logLevel: logLevel.WARN });
  const consumer = kafka.consumer({ groupId, heartbeatInterval: 500, maxWaitTimeInMs: 500 });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) => console.log(`read ${partition} ${message.offset}`),
  });
}

main(...process.argv.slice(2));
