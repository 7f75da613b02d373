// The API's messages, as far as the console reads them. Protobuf JSON omits defaults and writes a uint64 as a string.

/**
 * @typedef {{id: string, name: string, aliases?: string[], description?: string}} Entity
 * @typedef {{subject: string, relation: string, object: string}} Triple
 * @typedef {Triple & {subjectName: string, relationName: string, objectName: string, sources?: string[]}} Fact
 * @typedef {{entity: Entity, probability?: number, facts?: Fact[]}} Answer
 * @typedef {{answers?: Answer[], unknownProbability?: number, totalAnswers?: string, partial?: boolean}} AskResponse
 * @typedef {{entity: string, relation: string, inverse?: boolean, score?: number, tailCount?: string}} HeadPair
 * @typedef {{revision: string, time: string}} Moment
 * @typedef {{record: {fact?: Fact, entity?: Entity}, began: Moment, ended?: Moment}} Period
 * @typedef {{start?: number, end?: number}} Span
 * @typedef {{name: string, facts?: string, entities?: string, documents?: string}} Namespace
 * @typedef {object} Evidence
 * @property {Fact} [fact]
 * @property {string} [document]
 * @property {string} [title]
 * @property {Span} [sentence]
 * @property {Record<string, string>} [metadata]
 * @property {string} [stance]
 */

export {};
