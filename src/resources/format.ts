import type { Resource, Resource_ReservationInfo } from "../wire/generated/mesos.js";
import { amended } from "./amended.js";
import { DEFAULT_ROLE } from "./roles.js";

/**
 * How a resource spells its reservation. Peers without RESERVATION_REFINEMENT use `role` and `reservation`
 * ("pre-refinement"), the others use the `reservations` stack, and HTTP endpoints show both.
 */
export type ResourceFormat = "pre-refinement" | "post-refinement" | "endpoint";

const UNRESERVED: readonly Resource_ReservationInfo[] = [];

/** The stack of reservations, outermost first, from a resource in any format. */
export function reservationsOf(resource: Resource): readonly Resource_ReservationInfo[] {
  const { reservations, reservation, role = DEFAULT_ROLE } = resource;
  if (reservations?.length) return reservations;
  if (role === DEFAULT_ROLE) return UNRESERVED;
  return [amended(reservation ?? {}, { type: reservation ? "DYNAMIC" : "STATIC", role })];
}

/** The same resource in the post-refinement format, under another stack of reservations. */
export function withReservations(
  resource: Resource,
  reservations: readonly Resource_ReservationInfo[],
): Resource {
  const { role: _role, reservation: _reservation, reservations: _reservations, ...rest } = resource;
  return reservations.length > 0 ? amended<Resource>(rest, { reservations }) : rest;
}

/** Changes nothing but the spelling. A refined reservation has no old spelling, and keeps the new one. */
export function convertResource(resource: Resource, format: ResourceFormat): Resource {
  const reservations = reservationsOf(resource);
  const hasOldFields = resource.role !== undefined || resource.reservation !== undefined;
  if (format === "post-refinement" || reservations.length > 1) {
    return hasOldFields ? withReservations(resource, reservations) : resource;
  }
  const only = reservations[0];
  if (!only) return resource.role === DEFAULT_ROLE ? resource : amended(resource, { role: DEFAULT_ROLE });

  const { type, role, ...reservation } = only;
  const base = withReservations(resource, format === "endpoint" ? reservations : UNRESERVED);
  return amended(base, type === "DYNAMIC" ? { role, reservation } : { role });
}

export function convertResources(list: readonly Resource[] | undefined, format: ResourceFormat): Resource[] {
  return (list ?? []).map((resource) => convertResource(resource, format));
}

/** The role that the resource is reserved for, or undefined if it is unreserved. */
export const reservationRole = (resource: Resource): string | undefined =>
  reservationsOf(resource).at(-1)?.role;

export const isReserved = (resource: Resource): boolean => reservationsOf(resource).length > 0;

export const isDynamicallyReserved = (resource: Resource): boolean =>
  reservationsOf(resource).at(-1)?.type === "DYNAMIC";

export const hasRefinedReservation = (resource: Resource): boolean => reservationsOf(resource).length > 1;

export const isPersistentVolume = (resource: Resource): boolean => resource.disk?.persistence !== undefined;

export const isRevocable = (resource: Resource): boolean => resource.revocable !== undefined;

export const isShared = (resource: Resource): boolean => resource.shared !== undefined;
